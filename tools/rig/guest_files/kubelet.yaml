apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
# Only the host's loopback leads to its port, and the rig's API server presents no certificate.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
runtimeRequestTimeout: 10m
serializeImagePulls: false
