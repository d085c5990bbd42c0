"""A real node for the rig's control plane: a Debian guest with containerd and a kubelet, under qemu's emulation.

The guest has no outside network. qemu's own network gives it one address, that of the `kubernetes` Service, which leads
to the API server. Pods are bridged onto that network, and a loopback port here leads to each pod's port 8443. Another
leads to the kubelet, whose host name is 127.0.0.1 so that an API server with API_SERVER_FLAG finds it there.
"""

import json
import shutil
import subprocess
from pathlib import Path

import yaml

from rig.control_plane import ControlPlane
from rig.paths import ROOT, tools_dir
from rig.process import Process, free_port, scratch_dir

API_SERVER_ADDRESS = "10.96.0.1"
API_SERVER_FLAG = "--kubelet-preferred-address-types=Hostname"
SHELL_IMAGE = "docker.io/library/shell:test"
_POD_ADDRESSES = [f"10.96.0.{host}" for host in range(32, 64)]
_PACKAGES = "linux-image-cloud-amd64,containerd,runc,containernetworking-plugins,busybox-static,mount,iptables"


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def guest_system() -> Path:
    """The folder with the guest's `kernel` and `disk`. It is made once, and no run changes it."""
    folder = tools_dir() / "guest"
    if (folder / "packages.txt").is_file() and (folder / "packages.txt").read_text() == _PACKAGES:
        return folder
    root = scratch_dir("guest-root") / "root"
    # The packages are only unpacked: the guest needs their files, and none of their set-up.
    _run("mmdebstrap", "--quiet", "--variant=extract", f"--include={_PACKAGES}", "bookworm", root)
    (kernel,) = root.glob("boot/vmlinuz-*")
    _run("busybox", "depmod", "-b", root, kernel.name.removeprefix("vmlinuz-"))
    for name in ("proc", "sys", "dev", "run", "tmp"):
        (root / name).mkdir(exist_ok=True)
    folder.mkdir(exist_ok=True)
    shutil.copy(kernel, folder / "kernel")
    (folder / "disk").unlink(missing_ok=True)
    _run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk", "16G")
    (folder / "packages.txt").write_text(_PACKAGES)
    return folder


def _write_shell_image(archive: Path) -> None:
    """BusyBox alone. It is the pods' sandbox too, so by default it sleeps."""
    folder = scratch_dir("shell-image")
    shutil.copy("/bin/busybox", folder)
    (folder / "Dockerfile").write_text('FROM scratch\nCOPY busybox /\nENTRYPOINT ["/busybox", "sleep", "1000000"]\n')
    buildah = ("buildah", "--storage-driver=vfs", f"--root={folder / 'store'}", f"--runroot={folder / 'run'}")
    _run(*buildah, "build", "--quiet", "--isolation=chroot", f"--tag={SHELL_IMAGE}", folder)
    _run(*buildah, "push", "--quiet", SHELL_IMAGE, f"docker-archive:{archive}")


def _write_guest_files(folder: Path, cluster: ControlPlane, images: list[Path], kubelet_port: int) -> None:
    kubeconfig = json.loads(cluster.kubeconfig().read_text())
    kubeconfig["clusters"][0]["cluster"] = {
        "server": f"https://{API_SERVER_ADDRESS}",
        "certificate-authority": "/node/ca.crt",
    }
    addresses = {"subnet": "10.96.0.0/24", "rangeStart": _POD_ADDRESSES[0], "rangeEnd": _POD_ADDRESSES[-1]}
    bridge = {"type": "bridge", "bridge": "br0", "ipam": {"type": "host-local", "ranges": [[addresses]]}}
    (folder / "images").mkdir(parents=True)
    (folder / "cni").mkdir()
    (folder / "cni" / "pods.conf").write_text(json.dumps({"cniVersion": "0.4.0", "name": "pods", **bridge}))
    (folder / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    for source in (ROOT / "tools" / "rig" / "guest_files").iterdir():
        shutil.copy(source, folder)
    with (folder / "kubelet.yaml").open("a") as config:
        config.write(f"port: {kubelet_port}\n")
    shutil.copy(cluster.certificates.ca, folder)
    shutil.copy(tools_dir() / "node" / "bin" / "kubelet", folder)
    _write_shell_image(folder / "images" / "shell.tar")
    for image in images:
        shutil.copy(image, folder / "images")


class Guest:
    """Starts the guest with these image archives loaded. `process.log()` is its console; kill `process` when done."""

    def __init__(self, cluster: ControlPlane, images: list[Path]) -> None:
        system, folder = guest_system(), scratch_dir("guest")
        kubelet_port = free_port()
        _write_guest_files(folder / "node", cluster, images, kubelet_port)
        _run("tar", "--create", "--file", folder / "files.tar", "--directory", folder, "node")
        self.pod_ports = {address: free_port() for address in _POD_ADDRESSES}
        network = [
            "user,model=virtio-net-pci,restrict=on,ipv6=off,net=10.96.0.0/24",
            f"guestfwd=tcp:{API_SERVER_ADDRESS}:443-cmd:busybox nc 127.0.0.1 {cluster.port}",
            f"hostfwd=tcp:127.0.0.1:{kubelet_port}-10.96.0.15:{kubelet_port}",
            *(f"hostfwd=tcp:127.0.0.1:{port}-{address}:8443" for address, port in self.pod_ports.items()),
        ]
        boot = "for m in virtio_pci virtio_blk; do busybox modprobe $m; done; busybox mount -t devtmpfs dev /dev"
        boot += "; busybox tar xf /dev/vda; exec busybox sh /node/init.sh"
        kernel = f'console=ttyS0 root=/dev/nvme0n1 rw rootwait quiet init=/bin/busybox -- sh -c "{boot}"'
        self.process = Process(
            [
                "qemu-system-x86_64",
                *("-accel", "tcg", "-machine", "q35", "-cpu", "Westmere", "-m", "2048", "-no-reboot", "-nodefaults"),
                *("-display", "none", "-serial", "stdio", "-kernel", system / "kernel", "-append", kernel),
                *("-drive", f"file={system / 'disk'},format=raw,if=none,id=root,snapshot=on"),
                *("-device", "nvme,drive=root,serial=root", "-device", "virtio-rng-pci"),
                *("-drive", f"file={folder / 'files.tar'},format=raw,if=virtio,readonly=on"),
                *("-nic", ",".join(network)),
            ],
            folder / "console.log",
        )
