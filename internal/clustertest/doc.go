// Package clustertest holds only tests. They run the built commands on
// several hosts, which are namespaces of this machine, under the real Open
// MPI, sshd and Slurm. They need root and the build tag long.
package clustertest
