# A cluster in a data centre: a proxy for the internet, a GitLab that DNS does not know, and MinIO for the cache.
# Set `context` to your own kubeconfig context. Besides the runners' tokens, set the cache's key:
#   pulumi config set --secret --path warmfleet:managerSecrets.MINIO_ACCESS_KEY
#   pulumi config set --secret --path warmfleet:managerSecrets.MINIO_SECRET_KEY
config:
  warmfleet:gitlabUrl: https://gitlab.example.com
  warmfleet:cluster:
    mode: kubeconfig
    context: sandbox
  warmfleet:manager:
    nodeSelector: {role: infra}
    env:
      HTTPS_PROXY: http://proxy.example.com:3128
      NO_PROXY: .example.com
    hostAliases:
      - {ip: 192.0.2.7, hostnames: [gitlab.example.com]}
  warmfleet:runnerDefaults:
    nodeSelector: {role: builds}
    # Jobs clone and download by themselves, so they need the proxy and the alias too.
    extraConfig: |
      environment = [
        "https_proxy=http://proxy.example.com:3128", "HTTPS_PROXY=http://proxy.example.com:3128",
        "no_proxy=.example.com", "NO_PROXY=.example.com",
      ]
      [[runners.kubernetes.host_aliases]]
      ip = "192.0.2.7"
      hostnames = ["gitlab.example.com"]
  warmfleet:runners:
    linux:
      concurrent: 40
      extraConfig: |
        [runners.cache]
        Type = "s3"
        Shared = true
        [runners.cache.s3]
        ServerAddress = "minio.example.com:9000"
        BucketName = "ci-cache"
        BucketLocation = "us-east-1"
        AccessKey = "${MINIO_ACCESS_KEY}"
        SecretKey = "${MINIO_SECRET_KEY}"
    images:
      buildkit: true
      cacheOf: linux
    deploy:
      concurrent: 4
      priority: 10
