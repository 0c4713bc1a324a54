# docs/cluster-deployment.md has the steps. PostgreSQL and the Secret `crash-server` are not included.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/nodes.yaml
  - kubernetes/gateways.yaml
  - kubernetes/admin-proxy.yaml
  - kubernetes/nats.yaml
# A changed file gets a new ConfigMap, which starts a rolling update.
configMapGenerator:
  - name: crash-settings
    files: [crash-server.toml]
  - name: crash-admin-proxy
    files: [haproxy.cfg]
images:
  - name: crash-server
    newName: registry.example/crash-server
    newTag: 0.1.0
