# This file runs a cluster of one master, two shards and four workers. It needs Kubernetes 1.28 or
# later, the image that the Dockerfile in this folder builds, and a secret with the TLS
# certificates. To create the secret, run:
#   config/deploy/make-certificates tls
#   kubectl create secret generic troupe-tls --from-file=tls/ca.pem --from-file=tls/node.pem \
#     --from-file=tls/node.key
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: troupe-shared}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: troupe}
spec:
  selector: {app: troupe, role: master}
  ports: [{name: nodes, port: 7000}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: troupe-master}
spec:
  serviceName: troupe
  replicas: 1
  selector: {matchLabels: {app: troupe, role: master}}
  template:
    metadata: {labels: {app: troupe, role: master}}
    spec:
      terminationGracePeriodSeconds: 660
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: troupe
          image: troupe
          imagePullPolicy: IfNotPresent
          args: [node, --role=master, '--listen=0.0.0.0:7000', --shards=2, --state=/shared/state,
                 '--http=127.0.0.1:8080',
                 --tls-ca=/tls/ca.pem, --tls-cert=/tls/node.pem, --tls-key=/tls/node.key]
          resources: {requests: {cpu: 1, memory: 1Gi}}
          readinessProbe: {tcpSocket: {port: 7000}}
          # The master's page stays on loopback for `kubectl port-forward`, where an HTTP probe
          # cannot reach it.
          livenessProbe:
            exec:
              command: [troupe, status, '--master=127.0.0.1:7000',
                        --tls-ca=/tls/ca.pem, --tls-cert=/tls/node.pem, --tls-key=/tls/node.key]
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: troupe-shared}}
        - {name: tls, secret: {secretName: troupe-tls}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: troupe-shard}
spec:
  serviceName: troupe
  replicas: 2
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: troupe, role: shard}}
  template:
    metadata: {labels: {app: troupe, role: shard}}
    spec:
      terminationGracePeriodSeconds: 660
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: troupe
          image: troupe
          imagePullPolicy: IfNotPresent
          args: [node, --role=shard, --rank=$(RANK), '--master=troupe:7000', --memory=8GiB,
                 '--http=0.0.0.0:8080',
                 --tls-ca=/tls/ca.pem, --tls-cert=/tls/node.pem, --tls-key=/tls/node.key]
          env:
            - name: RANK
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
          resources: {requests: {cpu: 2}, limits: {memory: 10Gi}}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8080, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: troupe-shared}}
        - {name: tls, secret: {secretName: troupe-tls}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: troupe-worker}
spec:
  replicas: 4
  selector: {matchLabels: {app: troupe, role: worker}}
  template:
    metadata: {labels: {app: troupe, role: worker}}
    spec:
      terminationGracePeriodSeconds: 30
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: troupe
          image: troupe
          imagePullPolicy: IfNotPresent
          args: [node, --role=feeder, --role=trainer, '--master=troupe:7000',
                 '--http=0.0.0.0:8080',
                 --tls-ca=/tls/ca.pem, --tls-cert=/tls/node.pem, --tls-key=/tls/node.key]
          resources: {limits: {cpu: 4, memory: 4Gi}}
          livenessProbe:
            httpGet: {scheme: HTTPS, port: 8080, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: shared, persistentVolumeClaim: {claimName: troupe-shared}}
        - {name: tls, secret: {secretName: troupe-tls}}
