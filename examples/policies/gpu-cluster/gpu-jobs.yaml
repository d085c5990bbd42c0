# How a job must use GPUs. Each rule holds for every kind.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: gpu-jobs}
spec:
  custom:
    - name: whole-h100-nodes
      target: role
      expression: >-
        role.gpus == 0
        || !role.nodeValues[?'nvidia.com/gpu.product'].orValue([]).exists(product, product.contains('H100'))
        || role.gpus == 8 && role.resources[?'rdma/ib'].orValue(quantity('0')).sign() > 0
      message: a pod on H100s must take a whole node, with its RDMA device
      fix: "ask for nvidia.com/gpu: 8 and rdma/ib: 1"

    - name: cpu-per-gpu
      target: role
      expression: role.gpus == 0 || role.resources.?cpu.orValue(quantity('0')).asApproximateFloat() <= 12 * role.gpus
      messageExpression: "'a pod of %s may take %d CPUs, not %s'.format([role.name, 12 * role.gpus, role.resources.cpu])"
      fix: ask for 12 CPUs or fewer for each GPU

    - name: memory-per-gpu
      target: role
      expression: >-
        role.gpus == 0
        || !role.resources.?memory.orValue(quantity('0')).isGreaterThan(quantity(string(200 * role.gpus) + 'Gi'))
      message: the pod takes more than its GPUs' share of the node's memory
      fix: ask for 200Gi or less for each GPU

    - name: shared-memory
      target: role
      # The author of a SkyPilot task writes no pod.
      expression: role.gpus == 0 || job.gpus == role.gpus || role.sharedMemory || job.kind == 'SkyTask'
      message: NCCL needs /dev/shm when a job has GPUs in several pods
      fix: "mount an emptyDir with medium: Memory at /dev/shm"

    - name: ticket
      expression: >-
        job.gpus <= 64 || 'large-runs' in request.userInfo.groups
        || object.?metadata.?annotations[?'example.com/ticket'].hasValue()
      message: a job above 64 GPUs needs a ticket
      fix: add the annotation example.com/ticket
