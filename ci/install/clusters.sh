# shellcheck shell=bash
# The launchers that internal/clustertest runs, inside namespaces that it makes.
apt_install iproute2 openmpi-bin openssh-client openssh-server munge slurmctld slurmd slurm-client
export PATH=$PATH:/usr/sbin
