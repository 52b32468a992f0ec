//go:build long

package clustertest

import (
	"fmt"
	"os/exec"
	"strings"
)

// startSSH runs an sshd on every host, and gives the lab's ssh a key that they
// accept. It knows their key under the names nodeN, and not under their addresses.
func (l *lab) startSSH() {
	l.t.Helper()
	client, err := exec.LookPath("ssh")
	if err != nil {
		l.t.Skip(err)
	}
	l.hub.shell(fmt.Sprintf(`cd %s
		ssh-keygen -q -t ed25519 -N '' -f user_key
		ssh-keygen -q -t ed25519 -N '' -f host_key
		echo "node* $(cat host_key.pub)" >known_hosts`, l.setup))
	// The user's laxness must not reach --hosts.
	l.configure("ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", client, l.configure("ssh_config", fmt.Sprintf(
		"IdentityFile %[1]s/user_key\nIdentityAgent none\nUserKnownHostsFile %[1]s/known_hosts\nStrictHostKeyChecking no\n", l.setup))))
	configuration := l.configure("sshd_config", fmt.Sprintf(
		"HostKey %[1]s/host_key\nAuthorizedKeysFile %[1]s/user_key.pub\nStrictModes no\nPidFile none\nPermitUserRC no\nSetEnv %[2]s\n",
		l.setup, strings.Join(l.environment(), " ")))
	for _, h := range l.hosts {
		h.shell(fmt.Sprintf(`mkdir /run/sshd; "$(command -v sshd)" -f %s -o ListenAddress=%s`, configuration, h.address))
		l.await("sshd listens on "+h.name, func() bool { return strings.Contains(h.shell("ss -Hltn"), ":22 ") })
	}
}

const slurmConfiguration = `ClusterName=lab
SlurmctldHost=node0
SlurmUser=root
AuthType=auth/munge
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node[0-%d] CPUs=4
PartitionName=all Nodes=ALL Default=YES
`

// startSlurm makes every host a node with 4 CPUs, and the first the controller too.
func (l *lab) startSlurm() {
	l.t.Helper()
	l.configure("slurm.conf", fmt.Sprintf(slurmConfiguration, len(l.hosts)-1))
	l.configure("cgroup.conf", "CgroupPlugin=cgroup/v1\n") // which, unused, needs nothing mounted
	l.hub.shell("mungekey --keyfile " + l.setup + "/munge.key")
	for i, h := range l.hosts {
		h.shell(fmt.Sprintf(`mkdir -p /run/munge /run/slurm/state /run/slurm/spool
			munged --force --key-file %s/munge.key --log-file /run/munge/log --seed-file /run/munge/seed`, l.setup))
		if i == 0 {
			h.shell("slurmctld")
		}
		h.shell("slurmd")
	}
	l.t.Cleanup(func() {
		if l.t.Failed() {
			l.t.Log(l.hosts[0].shell("tail -n 20 /run/slurm/*.log"))
		}
	})
	l.await("Slurm's nodes are idle", func() bool {
		return strings.Count(l.hosts[0].shell("sinfo --Node --noheader --format %t"), "idle\n") == len(l.hosts)
	})
}
