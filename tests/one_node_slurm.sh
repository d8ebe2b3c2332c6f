#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, in namespaces that hold only loopback and a private
# /etc/slurm. Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail
if [ "$$" != 1 ]; then
    exec unshare --net --mount --pid --fork --mount-proc bash "$0" "$@"
fi

state="$(mktemp -d)"
chmod 755 "$state"
host="$(hostname -s)"
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with one address only, Slurm cannot resolve it
mount -t tmpfs slurm /etc/slurm
echo "CgroupPlugin=cgroup/v1" > /etc/slurm/cgroup.conf
cat > /etc/slurm/slurm.conf << END
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=only Nodes=ALL Default=YES
END

mungekey --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld -c
slurmd
timeout 60 srun true
"$@" # the daemons end with the namespace
