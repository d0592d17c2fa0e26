# What the ServiceMappings don't say: Config Connector's special cases, and how the provider has changed since the
# version that they were written for. rules.rs describes the fields.

typeNeeds:
  google_compute_instance_from_template: instanceTemplateRef

attributeFallbacks:
  self_link: id
  location: region

parentPrefixes:
  parent_folder_id: folders/
  parent_org_id: organizations/
  org_id: organizations/

kinds:
  AlloyDBCluster:
    moves:
      - {from: networkRef, to: networkConfig.networkRef}
  ComputeBackendService:
    defaults:
      # Having the block used to turn the proxy on.
      - {field: iap.enabled, value: true, needs: iap}
  ComputeInstance:
    keyValueLists: [metadata]
  ComputeInstanceTemplate:
    keyValueLists: [metadata]
  ComputeNodeGroup:
    moves:
      - {from: size, to: initialSize}
  ContainerCluster:
    moves:
      - {from: workloadIdentityConfig.identityNamespace, to: workloadIdentityConfig.workloadPool}
      - from: enableBinaryAuthorization
        to: binaryAuthorization.evaluationMode
        values: {"true": PROJECT_SINGLETON_POLICY_ENFORCE, "false": DISABLED}
      - &nodeMetadata
        from: nodeConfig.workloadMetadataConfig.nodeMetadata
        to: nodeConfig.workloadMetadataConfig.mode
        values: {GKE_METADATA_SERVER: GKE_METADATA, EXPOSE: GCE_METADATA, UNSPECIFIED: MODE_UNSPECIFIED}
  ContainerNodePool:
    moves: [*nodeMetadata]
  SecretManagerSecret:
    moves:
      - {from: replication.automatic, to: replication.auto, values: {"true": {}, "false": null}}
  SpannerInstance:
    defaults:
      - {field: numNodes, value: 1, unless: [processingUnits, autoscalingConfig]}
  SQLInstance:
    defaults:
      - {field: databaseVersion, value: MYSQL_5_6}
    moves:
      # SQL Server has no client certificates.
      - from: settings.ipConfiguration.requireSsl
        to: settings.ipConfiguration.sslMode
        when: {databaseVersion: "SQLSERVER*"}
        values: {"true": ENCRYPTED_ONLY, "false": ALLOW_UNENCRYPTED_AND_ENCRYPTED}
      - from: settings.ipConfiguration.requireSsl
        to: settings.ipConfiguration.sslMode
        values: {"true": TRUSTED_CLIENT_CERTIFICATE_REQUIRED, "false": ALLOW_UNENCRYPTED_AND_ENCRYPTED}
  StorageBucket:
    defaults:
      - {field: location, value: US}
    moves:
      - {from: bucketPolicyOnly, to: uniformBucketLevelAccess}
  VertexAIEndpoint:
    defaults:
      - {field: location, copyOf: region}
