varReference:
  - {kind: ServiceMonitor, path: spec/endpoints/tlsConfig/serverName}
