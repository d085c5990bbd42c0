# shellcheck shell=sh
# The guest's first process. This runs only inside qemu.
set -ex
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/busybox
busybox mount -t proc proc /proc
busybox mkdir -p /busybox /dev/pts /dev/shm /etc /var/log
busybox --install -s /busybox
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devpts pts /dev/pts
mount -t tmpfs run /run
ln -sfn /run /var/run
mount --make-rshared /
hostname guest
echo "127.0.0.1 localhost guest" >/etc/hosts
echo "root:x:0:0::/:/bin/sh" >/etc/passwd
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
: >/etc/resolv.conf
for module in virtio_net virtio_rng overlay bridge veth; do modprobe $module; done

ip link set lo up
brctl addbr br0
brctl addif br0 eth0
ip link set eth0 up
ip link set br0 address "$(cat /sys/class/net/eth0/address)" up
ip address add 10.96.0.15/24 dev br0

# A registry that has no image.
mkdir -p /empty
httpd -p 127.0.0.1:5000 -h /empty

containerd --config /node/containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
for image in /node/images/*; do ctr --connect-timeout 5m --namespace k8s.io images import "$image"; done
/node/kubelet --config /node/kubelet.yaml --kubeconfig /node/kubeconfig --node-ip 10.96.0.15 \
  --hostname-override 127.0.0.1 --housekeeping-interval 1m
