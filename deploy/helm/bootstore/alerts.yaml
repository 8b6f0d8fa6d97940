groups:
  - name: bootstore
    rules:
      - alert: BootstoreDown
        expr: absent(bootstore_backend_up)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No bootstore server is being scraped. Machines with stubs wait, and Workers are admitted as Gardener wrote them.
          action: Read the server's last log line, which names the flag or setting at fault. Check that the key Secret exists.
      - alert: BootstoreBackendUnreachable
        expr: bootstore_backend_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: For some or all clusters, a replica serves only the boot links that it has cached.
          action: Bring Redis or its shard back, or give the replica the current key file; its log says which. Do not restart it, which empties its cache.
      - alert: BootstoreDataLost
        expr: sum(increase(bootstore_backend_data_losses_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Redis has gone back to an earlier state, and has lost writes.
          action: Keep the servers running, since they write revocations back. Run `bootstore verify`, repeat recent writes or restore a backup, and check how Redis persists and fails over.
      - alert: BootstoreBootsWaiting
        expr: sum(rate(bootstore_boot_requests_total{code="503"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Machines are told to try again.
          action: If the backend is up, run `bootstore verify`, and restore a backup if the store has lost data. Under overload, add replicas.
      - alert: BootstoreDeadLinks
        expr: sum(increase(bootstore_boot_requests_total{code="404"}[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Machines, or a scanner, ask for links that are revoked, expired or wrong.
          action: Turn on --access-log. If its 404 lines name a pool, a launch template has an old stub; reconcile that Shoot.
      - alert: BootstoreBootsFailing
        expr: sum(increase(bootstore_boot_reports_total{state="failed"}[15m])) > 0.1 * sum(increase(bootstore_boot_reports_total{state=~"succeeded|failed"}[15m]))
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of the boots that ended in the last 15 minutes failed.
          action: Run `bootstore list` for the pool, and `bootstore boots --failed` for its machines. In Gardener, look for the event BootFailed. If a new revision is at fault, roll back.
      - alert: BootstoreCandidateWithdrawn
        expr: sum(increase(bootstore_rollouts_decided_total{outcome="aborted"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A canary machine failed or stayed silent, so its pool stays on the current revision.
          action: The audit line with the method AbortRollout names the pool, and `bootstore rollout status` gives the reason. Replace the machines that got the candidate.
      - alert: BootstoreDataDamaged
        expr: sum(bootstore_api_requests_total{code="DataLoss"} unless bootstore_api_requests_total offset 15m) > 0 or sum(increase(bootstore_api_requests_total{code="DataLoss"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Stored content failed its digest.
          action: Run `bootstore verify`. Write the content that it names again, or restore a backup.
      - alert: BootstoreWritesRefused
        expr: sum(rate(bootstore_api_requests_total{code=~"ResourceExhausted|Unavailable|Internal", method=~"ApplyPools|PutUserData"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Writes fail. The store may be full, or Redis may lack its replica.
          action: Try a write with the CLI to see the cause. Grow the volume or maxmemory, or prune and collect.
      - alert: BootstoreCollectionFailing
        expr: increase(bootstore_collection_failures_total[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: Content past its grace period is not being removed.
          action: The server's log names the cluster. Run `bootstore verify` on it.
      - alert: BootstoreAdmissionsFailing
        expr: sum(increase(bootstore_gardener_admissions_total{result="failed"}[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Workers are admitted as Gardener wrote them, so large ones may not fit in etcd.
          action: The reconciler's log has the cause. Check its way to the server, and the region rules.
      - alert: BootstorePoolsNotDelivered
        expr: sum(bootstore_gardener_pools{state=~"waiting|left_alone"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A Worker lacks the current revision of a pool.
          action: Look at the Worker's events, or run `bootstore show` on the pool, for the reason.
      - alert: BootstorePoolsDifferFromSource
        expr: sum(bootstore_gardener_pools{state="differs_from_source"}) > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: A rollback or a manual write has stood for a day, and Gardener's next change will replace it.
          action: The event DiffersFromSource names the pool. Put the fix into the Shoot, or roll back to the source's revision.
