#!/usr/bin/env bash
# Runs a command beside a one-machine Slurm on loopback, with no authentication: for tests only. Needs root.
set -euo pipefail
state=$(mktemp -d)
host=$(hostname -s)
port=$((20000 + RANDOM % 10000))
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=4500
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld -D >"$state/controller.log" 2>&1 &
controller=$!
slurmd -D >"$state/node.log" 2>&1 &
node=$!
trap 'kill $controller $node; wait; rm -rf "$state"' EXIT
for _ in $(seq 60); do
  [ "$(sinfo -h -o %t 2>/dev/null)" != idle ] || break
  sleep 0.5
done
"$@"
