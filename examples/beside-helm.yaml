# Warm slots for a runner that stays in Helm. The placement and the requests are copied from its Helm values.
# Set `context` to your own kubeconfig context.
config:
  warmfleet:cluster:
    mode: kubeconfig
    context: sandbox
  warmfleet:deletionProtection: false  # destroying this stack takes nothing from the runner's jobs
  warmfleet:runners:
    helm:
      external: {namespace: gitlab-runner}
      concurrent: 10
      nodeSelector: {ci: "true"}
      tolerations: ["ci=true:NoSchedule"]
      resources:
        build: {requests: {cpu: 1, memory: 2Gi}}
        helper: {requests: {cpu: 100m, memory: 128Mi}}
      warm:
        rate: 90%
        timezone: Europe/Paris
        policies:
          - {periods: ["* 7-20 * * mon-fri"], idleCount: 2}
