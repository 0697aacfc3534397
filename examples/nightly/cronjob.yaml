# Untested: this has not been run on Kubernetes. Build the image from the Dockerfile beside it, and
# make the secret `faultline` with CASSANDRA_PASSWORD and WEBHOOK_URL. Without `allow` in the cluster
# file, the Role is not needed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: faultline
data:
  staging.toml: |
    format = 1
    contact = ["cassandra"]
    username = "tester"
    password_env = "CASSANDRA_PASSWORD"
    cluster_name = "staging"
    allow = ["kill", "admin"]
    exec = ["kubectl", "exec", "{pod}", "-c", "cassandra", "--"]
    # Without --force, which returns while the old process may still be running.
    kill = ["kubectl", "delete", "pod", "{pod}", "--grace-period=1", "--wait"]
    start = ["true"]    # the pod comes back by itself

    # By the host IDs that `faultline cluster status` shows.
    [nodes]
    00000000-0000-4000-8000-000000000000.pod = "cassandra-0"
    00000000-0000-4000-8000-000000000001.pod = "cassandra-1"
    00000000-0000-4000-8000-000000000002.pod = "cassandra-2"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: faultline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: faultline
rules:
  - apiGroups: [""]
    resources: [pods, pods/exec]
    resourceNames: [cassandra-0, cassandra-1, cassandra-2]
    verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: faultline
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: faultline }
subjects:
  - { kind: ServiceAccount, name: faultline }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: faultline
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # an invalid result is not to be tried until it passes
      activeDeadlineSeconds: 14400
      template:
        spec:
          serviceAccountName: faultline
          restartPolicy: Never
          terminationGracePeriodSeconds: 600 # to heal the cluster after SIGTERM
          containers:
            - name: faultline
              image: registry.example.com/faultline:latest
              args:
                - run
                - --target=/config/staging.toml
                - --time-limit=3h
                - --out=/store
                - --webhook=env:WEBHOOK_URL
              envFrom:
                - secretRef: { name: faultline }
              volumeMounts:
                - { name: config, mountPath: /config, readOnly: true }
                - { name: store, mountPath: /store }
          volumes:
            - { name: config, configMap: { name: faultline } }
            # To keep the reports, mount a claim instead, and add --keep.
            - { name: store, emptyDir: {} }
