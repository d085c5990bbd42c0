# Task files, by what lint says of them: nothing, or one finding as "severity rule path". The unit tests check that
# finding, and test_lint.py checks that SkyPilot itself refuses exactly those with an error. Each task gets a `run`.
fine:
  - "name: a.b__c-d"
  - "num_nodes: 010"
  - "resources:"
  - "resources: {accelerators: A100}"
  - "resources: {gpus: 'L4:0.5'}"
  - "resources: {accelerators: [A100:8, T4]}"
  - "resources: {accelerators: {A100:8, T4:1, L4}}"
  - "resources: {accelerators: {A100: 8, H100: 4}, any_of: [{use_spot: yes}, {use_spot: no}]}"
  - "resources: {accelerators: [A100], ordered: [{infra: aws}, {infra: gcp}]}"
  - "resources: {accelerators: tpu-v6e-8}"
  - "resources: {cpus: 0.5, memory: 1.5}"
  - "resources: {cpus: 1e1+, memory: 512mb+}"
  - "resources: {memory: 4x}"
  - "resources: {infra: slurm, memory: 0}"
  - "resources: {disk_size: 2048MB, local_disk: 'NVMe:500+', disk_tier: Best}"
  - "resources: {ports: '80, 8000-8010'}"
  - "resources: {ports: [22:22]}"
  - "resources: {autostop: 0}"
  - "resources: {autostop: 1W}"
  - "resources: {autostop: {idle_minutes: 5, down: true, wait_for: JOBS}}"
  - "resources: {job_recovery: {strategy: null, recover_on_exit_codes: [3, 4]}}"
  - "resources: {infra: '*/us-east-1'}"
  - "resources: {infra: 'K8s/arn:aws:eks:eu-west-1:1:cluster/a/b/c'}"
  - "resources: {cloud: AWS, region: us-east-1, image_id: ami-0123}"
  - "resources: {infra: lambda, image_id: 'docker:ubuntu:24.04'}"
  - "resources: {infra: k8s, image_id: 'ubuntu:24.04'}"
  - "resources: {cpus: , any_of: [{ports: , cpus: 2}]}"
  - "resources: {cpus: many, any_of: [{cpus: 2}, {cpus: 4}]}"
  - "resources: {any_of: [&a {infra: aws, cpus: 2}, {<<: *a, infra: gcp}]}"
  - "envs: {LR: 1.0e-4, STEPS: 1_000, DEBUG: true, y: n, LIST: [1], PRICE: 'costs $5'}"
  - "secrets:"
  - "secrets: {TOKEN: , 'secrets:OTHER': }"
  - "secrets: ['secrets:TOKEN']"
  - "managed_secrets: [A, {B: {mount_path: /b}}]"
  - "workdir: {url: 'https://git.example.com/a.git', ref: main}"
  - "file_mounts: {data: data, /b: 's3://b/c'}"
  - "file_mounts: {/a/: {name: a, source: [data], mode: copy}}"
  - "file_mounts: {/a: {source: 'cos://eu-de/bucket'}, /b: {source: 'gs://b/'}}"
  - "{envs: {MODE: COPY}, file_mounts: {/a: {source: 's3://b/c', mode: $MODE}}}"
  - "volumes: {/a: shared, ~/b: {size: 10Gi}}"
  - "service: {readiness_probe: {path: /up}, replica_policy: {min_replicas: 1, max_replicas: 3, target_qps_per_replica: 2}}"
  - "pool: {workers: 2}"
  - "config: {hooks: [{run: ./save}], kubernetes: {pod_config: {spec: {runtimeClassName: nvidia}}}}"
found:
  "nme: a": error schema/unknown-field nme
  "num_nodes: 0": error schema/value num_nodes
  "num_nodes: '2'": error schema/type num_nodes
  "num_nodes: 1e1": error schema/type num_nodes
  "num_nodes: 2.0": error skypilot/shape num_nodes
  "name: 12": error schema/type name
  "name: a b": error skypilot/name name
  "name: a---b": error skypilot/name name
  "setup: [a, b]": error schema/type setup
  "workdir: 3": error skypilot/shape workdir
  "workdir: {ref: main}": error schema/required workdir.url
  "inputs: {a: 1, b: 2}": error skypilot/shape inputs
  "envs:": error skypilot/empty-value envs
  "envs: [A=1]": error skypilot/envs envs
  "envs: {1A: x}": error skypilot/envs envs.1A
  "envs: {A: '${A}'}": warning skypilot/unexpanded envs.A
  "envs: {PY: 3.10}": warning skypilot/unquoted-value envs.PY
  "envs: {MODE: 0644}": warning skypilot/unquoted-value envs.MODE
  "envs: {TIME: 12:30}": warning skypilot/unquoted-value envs.TIME
  "envs: {COUNTRY: NO}": warning skypilot/unquoted-value envs.COUNTRY
  "envs: {A: a, A: b}": error skypilot/repeated-key envs.A
  "{envs: {SKYPILOT_DOCKER_USERNAME: a, SKYPILOT_DOCKER_SERVER: b}, secrets: {SKYPILOT_DOCKER_PASSWORD: c}}":
    error skypilot/docker-login envs.SKYPILOT_DOCKER_SERVER
  "secrets: hunter2": error skypilot/secrets secrets
  "secrets: [TOKEN]": error skypilot/secrets secrets[0]
  "secrets: {'secrets:A': b}": error skypilot/secrets secrets["secrets:A"]
  "managed_secrets: [{A: b}]": error skypilot/secrets managed_secrets[0]
  "resources: {accelerator: L4}": error schema/unknown-field resources.accelerator
  "resources: {accelerators: , cpus: 2}": warning skypilot/empty-value resources.accelerators
  "resources: {accelerators: 'A100:8,T4'}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: '8:A100'}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: 'A100:8:1'}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: 'A100:'}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: []}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: 8}": error skypilot/accelerators resources.accelerators
  "resources: {accelerators: [L4, 'T4:-1']}": error skypilot/accelerators resources.accelerators[1]
  "resources: {accelerators: [{A100: 8}]}": error skypilot/accelerators resources.accelerators[0]
  "resources: {accelerators: {A100: '8'}}": error skypilot/accelerators resources.accelerators.A100
  "resources: {accelerators: {A100: 0}}": error skypilot/accelerators resources.accelerators.A100
  "resources: {accelerators: L4, gpus: L4}": error skypilot/accelerators resources.gpus
  "resources: {any_of: [{accelerators: [L4]}]}": error skypilot/accelerators resources.any_of[0].accelerators
  "resources: {any_of: [{any_of: [{cpus: 1}]}]}": error schema/unknown-field resources.any_of[0].any_of
  "resources: {any_of: [{cpus: }]}": error skypilot/empty-value resources.any_of[0].cpus
  "resources: {any_of: [{cpus: 1}], ordered: [{cpus: 2}]}": error skypilot/alternatives resources.ordered
  "resources: {accelerators: [L4, T4], any_of: [{cpus: 1}]}": error skypilot/alternatives resources.accelerators
  "resources: {accelerators: {L4, T4}, ordered: [{cpus: 1}]}": error skypilot/alternatives resources.accelerators
  "resources: {ordered: [{priority: 1}, {priority: 2}]}": error skypilot/alternatives resources.ordered[1].priority
  "resources: {cpus: 500m}": error skypilot/cpus resources.cpus
  "resources: {cpus: 0, any_of: [{infra: aws}, {infra: gcp}]}": error skypilot/cpus resources.cpus
  "resources: {memory: 64GiB}": error skypilot/memory resources.memory
  "resources: {memory: 0}": error skypilot/memory resources.memory
  "resources: {disk_size: 100+}": error skypilot/disk resources.disk_size
  "resources: {disk_size: 1.5TB}": error skypilot/disk resources.disk_size
  "resources: {disk_size: 500MB}": error skypilot/disk resources.disk_size
  "resources: {disk_size: 0}": error skypilot/disk resources.disk_size
  "resources: {local_disk: 'hdd:100'}": error skypilot/disk resources.local_disk
  "resources: {ephemeral_storage: 50}": warning skypilot/disk resources.ephemeral_storage
  "resources: {disk_tier: fast}": error skypilot/option resources.disk_tier
  "resources: {max_hourly_cost: 0}": error skypilot/option resources.max_hourly_cost
  "resources: {job_recovery: {recover_on_exit_codes: 256}}": error skypilot/option resources.job_recovery.recover_on_exit_codes
  "resources: {priority: 1001}": error schema/value resources.priority
  "resources: {ports: 0}": error skypilot/ports resources.ports
  "resources: {ports: [80, 65536]}": error skypilot/ports resources.ports[1]
  "resources: {ports: '8080:80'}": error skypilot/ports resources.ports
  "resources: {ports: 90-80}": error skypilot/ports resources.ports
  "resources: {autostop: 30s}": error skypilot/autostop resources.autostop
  "resources: {autostop: {wait_for: ssh}}": error skypilot/autostop resources.autostop.wait_for
  "resources: {autostop: {minutes: 5}}": error schema/unknown-field resources.autostop.minutes
  "resources: {labels: {team: 7}}": error schema/type resources.labels.team
  "resources: {labels: {team: }}": error skypilot/empty-value resources.labels.team
  "resources: {hooks: [{run: a}]}": error skypilot/hooks resources.hooks
  "resources: {infra: gpc}": error skypilot/infra resources.infra
  "resources: {infra: aws//a}": error skypilot/infra resources.infra
  "resources: {infra: aws/a/b/c}": error skypilot/infra resources.infra
  "resources: {cloud: k8s}": error skypilot/infra resources.cloud
  "resources: {infra: aws, any_of: [{region: a}]}": error skypilot/infra resources.any_of[0].region
  "resources: {infra: aws, accelerators: tpu-v4-8}": error skypilot/cloud-feature resources.accelerators
  "resources: {infra: aws, volumes: [{path: /a, name: a}]}": error skypilot/cloud-feature resources.volumes
  "resources: {infra: lambda, image_id: ubuntu}": error skypilot/image resources.image_id
  "resources: {image_id: [a]}": error skypilot/image resources.image_id
  "resources: {image_id: ami-0123}": warning skypilot/image resources.image_id
  "resources: {image_id: 'docker:${IMAGE}'}": warning skypilot/image resources.image_id
  "file_mounts: {a: }": error skypilot/empty-value file_mounts.a
  "file_mounts: {a: [data]}": error skypilot/shape file_mounts.a
  "file_mounts: {a: data/}": error skypilot/file-mount file_mounts.a
  "file_mounts: {'s3://b': data}": error skypilot/file-mount file_mounts["s3://b"]
  "{workdir: ., file_mounts: {~/sky_workdir: data}}": error skypilot/file-mount file_mounts["~/sky_workdir"]
  "file_mounts: {a: {nme: b}}": error schema/unknown-field file_mounts.a.nme
  "file_mounts: {a: {mode: MOUNT}}": error skypilot/storage file_mounts.a
  "file_mounts: {a: {source: data}}": error skypilot/storage file_mounts.a.name
  "file_mounts: {a: {name: 's3://b'}}": error skypilot/storage file_mounts.a.name
  "file_mounts: {a: {name: b, source: 's3://b'}}": error skypilot/storage file_mounts.a.name
  "file_mounts: {a: {name: b, store: gs}}": error skypilot/storage file_mounts.a.store
  "file_mounts: {a: {source: 'ftp://b'}}": error skypilot/storage file_mounts.a.source
  "file_mounts: {a: {source: 's3://b/c'}}": error skypilot/storage file_mounts.a.source
  "file_mounts: {a: {name: b, source: [data, ./data]}}": error skypilot/storage file_mounts.a.source[1]
  "file_mounts: {a: {name: b, source: ['s3://b']}}": error skypilot/storage file_mounts.a.source[0]
  "{envs: {P: b/c}, file_mounts: {a: {source: 's3://${P}'}}}": error skypilot/storage file_mounts.a.source
  "file_mounts: {a: {name: b, type: DATASET_RO}}": error skypilot/storage file_mounts.a.type
  "file_mounts: {a: {name: b, config: {mount_cached: {transfers: 2}}}}": error skypilot/storage file_mounts.a.config.mount_cached
  "volumes: {a: shared}": error skypilot/volume volumes.a
  "{service: {replicas: 1}, pool: {workers: 1}}": error skypilot/service pool
  "service: {replicas: 1, replica_policy: {min_replicas: 1}}": error skypilot/service service.replicas
  "service: {replica_policy: {min_replicas: 1, max_replicas: 2}}":
    error skypilot/service service.replica_policy.target_qps_per_replica
  "pool: {min_workers: 3, max_workers: 2}": error skypilot/service pool.max_workers
  "service: {readiness_probe: health}": error skypilot/service service.readiness_probe
  "config: {kubernetes: {pod_config: [a]}}": error schema/type config.kubernetes.pod_config
  "config: {hooks: [{run: a, events: [halt]}]}": error skypilot/hooks config.hooks[0].events[0]
  "config: {hooks: [{timeout: 5}]}": error schema/required config.hooks[0].run
  "name: p\nexecution: paralel\n---\nname: a": error skypilot/pipeline execution
  "name: p\nexecution: serial\nprimary_tasks: [a]\n---\nname: a": error skypilot/pipeline primary_tasks
  "name: g\nexecution: parallel\nprimary_tasks: [b]\n---\nname: a": error skypilot/pipeline primary_tasks[0]
  "name: g\nexecution: parallel\ntermination_delay: {a: soon}\n---\nname: a": error skypilot/pipeline termination_delay.a
  "name: g\nexecution: parallel\nprimary: [a]\n---\nname: a": warning skypilot/pipeline primary
  "name: g\nexecution: parallel\n---\nnum_nodes: 1": error skypilot/pipeline name
  "name: g\nexecution: parallel\n---\nname: a.b": error skypilot/pipeline name
  "name: g\nexecution: parallel\n---\nname: a\nrun: a\n---\nname: a": error skypilot/pipeline name
