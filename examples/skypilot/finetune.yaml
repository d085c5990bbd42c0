# Two nodes, with whichever of two GPUs is to be had first.
name: finetune
num_nodes: 2
resources:
  infra: k8s
  accelerators: [A100:8, L4:8]
  cpus: 32+
  memory: 256GB+
  image_id: docker:registry.example.com/ml/finetune:2.4
  labels: {team: speech}
envs:
  EPOCHS: 3
secrets:
  HF_TOKEN: null  # given at launch, with --secret HF_TOKEN
file_mounts:
  /data:
    source: s3://example-speech-corpus
run: |
  torchrun --nnodes "$SKYPILOT_NUM_NODES" --node-rank "$SKYPILOT_NODE_RANK" \
    --nproc-per-node "$SKYPILOT_NUM_GPUS_PER_NODE" --master-addr "$(head -n1 <<<"$SKYPILOT_NODE_IPS")" \
    finetune.py --data /data --epochs "$EPOCHS"
