# Replicas of Skillwire on one git source. This has been checked against the schemas of Kubernetes,
# and has not been run on a cluster.
#
# Build the image from the Dockerfile, push it, and put its name below. Then:
#
#   kubectl create secret generic skillwire-access --from-file=access.toml
#   kubectl create secret generic skillwire-root \
#     --from-literal=root='git+https://USER:TOKEN@example.com/team/skills.git#main'
#   kubectl apply --filename deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skillwire
  labels:
    app.kubernetes.io/name: skillwire
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: skillwire
  strategy:
    rollingUpdate:
      # A new pod has an empty cache, and cannot start while the remote is down. The old ones stay.
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: skillwire
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # The Service would otherwise set SKILLWIRE_PORT to tcp://ADDRESS:80.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The 5 s of preStop, the 8 s of draining, and some to spare.
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: skillwire
      containers:
        - name: skillwire
          image: registry.example.com/skillwire:0.1.0
          env:
            - name: SKILLWIRE_ROOT
              valueFrom:
                secretKeyRef:
                  name: skillwire-root
                  key: root
            - name: SKILLWIRE_REFRESH
              value: "60"
            - name: SKILLWIRE_CACHE_DIR
              value: /var/cache/skillwire
            - name: SKILLWIRE_TRANSPORT
              value: http
            - name: SKILLWIRE_HOST
              value: 0.0.0.0
            # Each name by which clients reach the Service.
            - name: SKILLWIRE_ALLOWED_HOST
              value: skills.example.com,skillwire
            - name: SKILLWIRE_ACCESS
              value: /etc/skillwire/access.toml
            - name: SKILLWIRE_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8000
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # SIGTERM closes the port at once, so wait until the Service sends nothing new here.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests:
              cpu: 250m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /var/cache/skillwire
            - name: tmp
              mountPath: /tmp
            # With subPath the file would never be updated.
            - name: access
              mountPath: /etc/skillwire
              readOnly: true
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: access
          secret:
            secretName: skillwire-access
---
apiVersion: v1
kind: Service
metadata:
  name: skillwire
spec:
  selector:
    app.kubernetes.io/name: skillwire
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: skillwire
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: skillwire
  minReplicas: 3
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skillwire
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: skillwire
