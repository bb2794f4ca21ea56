# yaml-language-server: $schema=stack.schema.json
# For the whole company: a regional cluster that learns how many slots to keep warm.
# Privileged Docker jobs and deploys each have a pool of their own, so other jobs share no node with them.
config:
  gcp:project: example-ci-prod
  gcp:region: europe-west1
  warmfleet:gitlabUrl: https://gitlab.com
  warmfleet:cluster:
    endpoint: dns
    natAddresses: 2
    resourceLabels: {environment: prod}
  warmfleet:alerts:
    emails: [ci-owners@example.com]
  warmfleet:pools:
    standard: {machineType: e2-standard-2, minNodes: 1, maxNodes: 3, diskGb: 50}
    spot: {machineType: n2d-standard-8, spot: true, maxNodes: 30, imageStreaming: true}
    on-demand: {machineType: n2d-standard-8, maxNodes: 15, imageStreaming: true}
    docker: {machineType: n2d-standard-8, spot: true, maxNodes: 10, diskGb: 200, imageStreaming: true}
    deploy: {machineType: e2-standard-4, maxNodes: 2, imageStreaming: true}
  warmfleet:runnerDefaults:
    warm:
      timezone: Europe/Paris
      exceptDates: [2027-12-24..2027-12-31]
  warmfleet:runners:
    linux:
      pools: [spot, on-demand]
      concurrent: 80
      resources:
        build:
          requests: {cpu: 1700m, memory: 4Gi}
          ceiling: {cpu: 6, memory: 24Gi}
      warm:
        rate: 90%
        maxPods: 24
        prepull: true
        policies: # a floor under the forecast
          - periods: ["* 7-20 * * mon-fri"]
            idleCount: 4
    docker:
      pools: [docker]
      docker: true
      concurrent: 20
      warm:
        policies:
          - {periods: ["* 8-18 * * mon-fri"], idleCount: 3}
    deploy:
      pools: [deploy]
      concurrent: 4
      googleIdentity: true
