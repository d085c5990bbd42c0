# A SkyPilot task (0.14). A field that takes several shapes is SkyAny here; the rule skypilot/shape checks it, and
# applies the definitions that nothing below refers to.
definitions:
  SkyAny: {x-kubernetes-preserve-unknown-fields: true}
  SkyMap: {type: object, x-kubernetes-preserve-unknown-fields: true}

  SkyTask:
    type: object
    properties:
      name: {type: string}
      num_nodes: {type: integer, minimum: 1}
      resources: {$ref: SkyResources}
      workdir: {$ref: SkyAny}
      setup: {type: string}
      run: {type: string}
      event_callback: {type: string}
      envs: {$ref: SkyAny}
      secrets: {$ref: SkyAny}
      managed_secrets: {type: array, items: {$ref: SkyAny}}
      file_mounts: {$ref: SkyMap}
      volumes: {$ref: SkyMap}
      service: {$ref: SkyService}
      pool: {$ref: SkyPool}
      config: {$ref: SkyConfig}
      inputs: {type: object, additionalProperties: {type: number}}
      outputs: {type: object, additionalProperties: {type: number}}
      api_server_access: {type: boolean}
      file_mounts_mapping: {$ref: SkyMap}
      volume_mounts: {type: array, items: {$ref: SkyMap}}
      _metadata: {$ref: SkyMap}
      _user_specified_yaml: {$ref: SkyAny}

  SkyResources:
    type: object
    properties:
      <<: &resource_fields
        infra: {type: string}
        cloud: {type: string}
        region: {type: string}
        zone: {type: string}
        instance_type: {type: string}
        accelerators: {$ref: SkyAny}
        gpus: {$ref: SkyAny}
        accelerator_args:
          type: object
          properties:
            runtime_version: {type: string}
            tpu_name: {type: string}
            tpu_vm: {type: boolean}
            gcp_queued_resource: {type: boolean}
        cpus: {$ref: SkyAny}
        memory: {$ref: SkyAny}
        disk_size: {$ref: SkyAny}
        ephemeral_storage: {$ref: SkyAny}
        disk_tier: {type: string}
        network_tier: {type: string}
        local_disk: {type: string}
        use_spot: {type: boolean}
        max_hourly_cost: {type: number}
        ports: {$ref: SkyAny}
        labels: {type: object, additionalProperties: {type: string}}
        image_id: {$ref: SkyAny}
        volumes:
          type: array
          items:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [path]
            properties: {path: {type: string}, name: {type: string}}
        job_recovery: {$ref: SkyAny}
        autostop: {$ref: SkyAny}
        priority: {type: integer, minimum: -1000, maximum: 1000}
        priority_class: {type: string}
        hooks: {$ref: SkyAny}  # refused by a rule, which says where it belongs
        _cluster_config_overrides: {$ref: SkyMap}
        _docker_login_config: {$ref: SkyAny}
        _is_image_managed: {type: boolean}
        _no_missing_accel_warnings: {type: boolean}
        _requires_fuse: {type: boolean}
      any_of: {type: array, items: {type: object, properties: *resource_fields}}
      ordered: {type: array, items: {type: object, properties: *resource_fields}}

  SkyConfig:
    type: object
    x-kubernetes-preserve-unknown-fields: true  # plugins add fields
    properties:
      hooks: {$ref: SkyHooks}
      docker: {$ref: SkyMap}
      ssh: &pod_settings
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          pod_config: {$ref: SkyMap}
          custom_metadata: {$ref: SkyMap}
          provision_timeout: {type: integer}
      kubernetes: *pod_settings

  SkyService:
    type: object
    properties:
      readiness_probe: {$ref: SkyAny}
      replicas: {type: integer}
      workers: {type: integer}
      ports: {type: integer, minimum: 1, maximum: 65535}
      pool: {$ref: SkyAny}
      load_balancing_policy: {type: string}
      load_balancer: {type: object, properties: {stream_timeout_seconds: {type: number}}}
      tls: {type: object, required: [keyfile, certfile], properties: {keyfile: {type: string}, certfile: {type: string}}}
      replica_policy:
        type: object
        required: [min_replicas]
        properties:
          min_replicas: {type: integer, minimum: 0}
          max_replicas: {type: integer, minimum: 0}
          num_overprovision: {type: integer, minimum: 0}
          target_qps_per_replica: {$ref: SkyAny}
          dynamic_ondemand_fallback: {type: boolean}
          base_ondemand_fallback_replicas: {type: integer, minimum: 0}
          spot_placer: {type: string}
          upscale_delay_seconds: {type: number}
          downscale_delay_seconds: {type: number}

  SkyPool:
    type: object
    properties:
      workers: {type: integer, minimum: 0}
      min_workers: {type: integer, minimum: 0}
      max_workers: {type: integer, minimum: 0}
      queue_length_threshold: {type: integer, minimum: 1}
      upscale_delay_seconds: {type: number, minimum: 0}
      downscale_delay_seconds: {type: number, minimum: 0}

  SkyProbe:
    type: object
    required: [path]
    properties:
      path: {type: string}
      initial_delay_seconds: {type: number}
      timeout_seconds: {type: number}
      endpoint_probe_interval_seconds: {type: number}
      consecutive_failure_threshold_timeout: {type: number}
      post_data: {$ref: SkyAny}
      headers: {type: object, additionalProperties: {type: string}}

  SkyGitWorkdir:
    type: object
    required: [url]
    properties: {url: {type: string}, ref: {type: string}}

  SkyAutostop:
    type: object
    properties:
      idle_minutes: {type: integer, minimum: 0}
      down: {type: boolean}
      wait_for: {type: string}
      hook: {type: string}
      hook_timeout: {type: integer, minimum: 1}

  SkyJobRecovery:
    type: object
    x-kubernetes-preserve-unknown-fields: true  # plugins add fields
    properties:
      strategy: {type: string}
      max_restarts_on_errors: {type: integer, minimum: 0}

  SkyHooks:
    type: array
    maxItems: 32
    items:
      type: object
      required: [run]
      properties:
        run: {type: string, minLength: 1, maxLength: 16384}
        events: {type: array, minItems: 1, items: {type: string}}
        timeout: {type: integer, minimum: 1}

  SkyStorage:
    type: object
    properties:
      name: {type: string}
      source: {$ref: SkyAny}
      store: {type: string}
      persistent: {type: boolean}
      mode: {type: string}
      type: {type: string}
      config:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties: {mount: {$ref: SkyMap}, mount_cached: {$ref: SkyMap}}
      _is_sky_managed: {type: boolean}
      _bucket_sub_path: {type: string}
      _force_delete: {type: boolean}
