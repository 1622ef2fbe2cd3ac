# One hunt on four pods. Set the image, then `kubectl create -f job.yaml` for each run.
# The Job fails if a fault is new. It needs Kubernetes 1.31 or later.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: lanehunt-
spec:
  completionMode: Indexed
  # SHARDS, below, is the same number.
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 3
  # A shard's folder takes one hunt at a time.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # A pod that is evicted resumes, for the time that is left.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # A new fault is a result, which another try would not change.
      - action: FailIndex
        onExitCodes:
          containerName: merge
          operator: In
          values: [1]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: lanehunt
      initContainers:
        - name: hunt
          image: &image example.com/lanehunt:0.1.0
          command: [bash, -euc]
          args:
            - |
              out=runs/$RUN/shards/$JOB_COMPLETION_INDEX
              # The pod before this one may have been lost while it merged.
              ! grep -qs '"finished": *true' "$out/summary.json" || exit 0
              mkdir -p known
              trap 'kill $!; wait; exit 130' TERM
              # Under --fail-on-new it reduces each fault before it ends, and so can tell new from known.
              lanehunt hunt --time 8h --jobs 2 --shard "$JOB_COMPLETION_INDEX/$SHARDS" \
                --out "$out" --known known --with-shipped --fail-on-new &
              wait $! || [ $? = 1 ]
          env: &env
            - name: SHARDS
              value: "4"
            - name: RUN
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
          workingDir: /data
          volumeMounts: &mounts
            - name: data
              mountPath: /data
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      containers:
        # Each pod adds its shard to the report, so a shard that is lost costs only itself.
        - name: merge
          image: *image
          command: [flock, merge.lock, bash, -euc]
          args:
            - |
              run=runs/$RUN status=0
              lanehunt merge "$run/merged" "$run/shards/$JOB_COMPLETION_INDEX"
              # Status 2 says only that other shards are still to come.
              lanehunt merge "$run/merged" "$run/merged" --fail-on-new &>/dev/null || [ $? = 2 ] || status=1
              lanehunt report "$run/merged"
              mkdir -p "$run/done"
              touch "$run/done/$JOB_COMPLETION_INDEX"
              # Any sooner, and a shard that starts late would take this run's faults for known.
              merged=("$run"/done/*)
              if [ "${#merged[@]}" = "$SHARDS" ]; then
                lanehunt merge known "$run"/shards/*/findings
              fi
              exit "$status"
          env: *env
          workingDir: /data
          volumeMounts: *mounts
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext: *confined
