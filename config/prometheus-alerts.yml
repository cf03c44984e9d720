# SPDX-License-Identifier: BSD-3-Clause
# Name this file under rule_files in prometheus.yml, and call the scrape job "cuckooflow".
groups:
  - name: cuckooflow
    rules:
      - alert: CuckooflowDown
        expr: up{job="cuckooflow"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "cuckooflow on {{ $labels.instance }} does not answer."
          description: "No packet passes while it is down. Read its journal."

      - alert: CuckooflowLinkDown
        expr: cuckooflow_port_link_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.instance }} has no link."
          description: "Check the cable, and the device at the other end."

      - alert: CuckooflowFlood
        expr: cuckooflow_open_incidents > 0 or increase(cuckooflow_incidents_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has found a flood."
          description: "Read cuckooflow-ctl incidents. If the link is full, announce its --flowspec routes upstream."

      - alert: CuckooflowPacketsMissed
        expr: rate(cuckooflow_port_rx_missed_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The workers of {{ $labels.instance }} do not keep up with port {{ $labels.port }}."
          description: "Raise --nb-cores and --rxq, or --rxd."

      - alert: CuckooflowBadFrames
        expr: rate(cuckooflow_port_rx_errors_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.instance }} receives bad frames."
          description: "Check the cable, and that --max-pkt-len covers the longest frames."

      - alert: CuckooflowOutOfMbufs
        expr: rate(cuckooflow_rx_no_mbuf_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The mbuf pool of {{ $labels.instance }} runs dry."
          description: "Raise --total-num-mbufs."

      - alert: CuckooflowPacketsNotSent
        expr: rate(cuckooflow_tx_failed_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A port of {{ $labels.instance }} is full or down."
          description: "Check the link, or raise --txd."

      - alert: CuckooflowHandoverLost
        expr: rate(cuckooflow_handover_lost_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A worker of {{ $labels.instance }} does not keep up with the packets that others hand over."
          description: "Give each worker a CPU of its own, and make --rxq equal to --nb-cores."

      - alert: CuckooflowTableFull
        expr: rate(cuckooflow_evicted_total[5m]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The table of {{ $labels.instance }} is full, and flows give way to new ones."
          description: "Look for a flood of new flows, or raise --max-flows and the memory for it."

      - alert: CuckooflowManyInvalid
        expr: rate(cuckooflow_invalid_total[5m]) > 1 + 0.05 * rate(cuckooflow_packets_total[5m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Over 5% of the packets on {{ $labels.instance }} are invalid for their connection."
          description: "Read cuckooflow-ctl events. Unless it is an attack, check that both directions pass through."

      - alert: CuckooflowFlowsNotLearned
        expr: rate(cuckooflow_learn_refused_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "New flows get no entry on {{ $labels.instance }}."
          description: "Raise --max-flows and the memory for it, or shorten --idle-timeout."

      - alert: CuckooflowRecordsLost
        expr: rate(cuckooflow_records_lost_total[5m]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is losing flow records."
          description: "Check the disk and the collector."

      - alert: CuckooflowEventsLost
        expr: rate(cuckooflow_events_lost_total[5m]) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is losing events."
          description: "Check the disk that --events writes to."

      - alert: CuckooflowWorkerBusy
        expr: rate(cuckooflow_worker_busy_seconds_total[5m])
          / (rate(cuckooflow_worker_busy_seconds_total[5m])
            + rate(cuckooflow_worker_idle_seconds_total[5m])) > 0.95
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "The worker on lcore {{ $labels.lcore }} of {{ $labels.instance }} is hardly ever idle."
          description: "Add workers before packets are missed."
