# Registers bootstore with gardener-operator, which has it installed on every seed. Apply it to the runtime cluster.
# First push the image and the chart, and put your registry in place of registry.example.com: see docs/operations.md.
apiVersion: operator.gardener.cloud/v1alpha1
kind: Extension
metadata:
  name: bootstore
spec:
  resources:
    - kind: Extension
      type: bootstore
      clusterCompatibility: [shoot]
      # For every Shoot that does not disable it:
      # autoEnable: [shoot]
      lifecycle:
        # Before the Worker, also in a restore and a hibernation. With BeforeKubeAPIServer, a hibernation has it last.
        reconcile: AfterKubeAPIServer
        # After the Worker is gone.
        delete: BeforeKubeAPIServer
        # gardenlet writes the ShootState without waiting for this, so the status must always be current.
        migrate: BeforeKubeAPIServer
  deployment:
    extension:
      policy: Always
      helm:
        ociRepository:
          ref: registry.example.com/charts/bootstore:0.1.0
      # deploy/helm/bootstore/values.yaml describes these and the others.
      values:
        image:
          repository: registry.example.com/bootstore
        boot:
          istio: {enabled: true}
          # Name each seed whose ingress gateway its Shoots' machines cannot reach.
          exceptSeeds: []
        monitoring: {enabled: true}
        vpa: {enabled: true}
        priorityClassName: gardener-system-900
