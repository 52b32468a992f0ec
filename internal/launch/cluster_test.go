package launch

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
)

func serverJob(file string, workers int, s script) commandJob {
	return commandJob{Script: s, Cluster: Cluster{Role: Server, Workers: workers, ServerFile: file, Listen: loopback}}
}

func nodeJob(file string, workers, node, perNode int) commandJob {
	return commandJob{Cluster: Cluster{
		Role: Node, Workers: workers, ServerFile: file, FirstRank: node * perNode, PerNode: perNode,
	}}
}

func awaitAnnouncement(t *testing.T, file string) (a announcement) {
	t.Helper()
	eventually(t, "the server file is there", func() bool {
		var err error
		_, a, err = readServerFile(file)
		return err == nil
	})
	return a
}

func wantEmptyFolder(t *testing.T, file string) {
	t.Helper()
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

// listenSilently returns a port that accepts connections and never answers.
func listenSilently(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestNodesFindTheServerThroughAPrivateFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "job.json")
	early := nodeJob(file, 4, 1, 2)
	early.Cluster.Devices = []string{"3"}
	nodes := []*command{startCommand(t, early)}
	server := startCommand(t, serverJob(file, 4, script{}))
	secret := awaitAnnouncement(t, file).Secret
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 || len(secret) < 26 {
		t.Errorf("the server file has the mode %v and a secret of %d bytes (%v)", info.Mode(), len(secret), err)
	}
	startCommand(t, serverJob(file, 4, script{})).wait().want(t, exit.BadInput, "in use by a job that is running")
	for _, node := range append(nodes, startCommand(t, nodeJob(file, 4, 0, 2))) {
		node.wait().want(t, exit.Done)
	}
	o := server.wait()
	o.want(t, exit.Done)
	if len(o.greetings) != 4 || strings.Contains(o.stderr, "open") || strings.Contains(o.stderr, secret) {
		t.Errorf("%d ranks reported, and the server said %q", len(o.greetings), o.stderr)
	}
	for _, g := range o.greetings {
		if slices.Equal(g.Place.Devices, []string{"3"}) != (g.Rank >= 2) {
			t.Errorf("rank %d has the devices %v", g.Rank, g.Place.Devices)
		}
	}
	wantEmptyFolder(t, file)
}

func TestAStaleServerFileNeitherStallsNorEndsTheJob(t *testing.T) {
	t.Parallel()
	closed := listenSilently(t)
	closed.Close()
	stale := func(l net.Listener) string {
		return fmt.Sprintf(`{"address":%q,"port":%d,"secret":"old"}`, loopback, l.Addr().(*net.TCPAddr).Port)
	}
	for name, content := range map[string]string{
		"closed port": stale(closed), "silent port": stale(listenSilently(t)), "empty": "", "cut short": `{"address":"12`,
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "job.json")
			if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
			node := startCommand(t, nodeJob(file, 2, 0, 2))
			time.Sleep(2 * retryAfter)
			server := startCommand(t, serverJob(file, 2, script{}))
			node.wait().want(t, exit.Done)
			server.wait().want(t, exit.Done)
			wantEmptyFolder(t, file)
		})
	}
}

func TestAServerFileNeverReplacesOtherData(t *testing.T) {
	file, content := filepath.Join(t.TempDir(), "results.json"), []byte(`{"schema":1,"runs":[]}`)
	if err := os.WriteFile(file, content, 0o644); err != nil {
		t.Fatal(err)
	}
	for path, phrase := range map[string]string{
		file: "not a server file", filepath.Dir(file): "not a plain file", filepath.Join(filepath.Dir(file), "no", "file"): "cannot write in",
	} {
		runJob(t.Context(), Job{Cluster: serverJob(path, 1, script{}).Cluster}, script{}).want(t, exit.BadInput, phrase)
	}
	if now, _ := os.ReadFile(file); !bytes.Equal(now, content) {
		t.Errorf("the file now holds %q", now)
	}
}

func TestABareAddressIsOpenUnlessTheEnvironmentHasASecret(t *testing.T) {
	t.Parallel()
	for _, secret := range []string{"", "sesame"} {
		free := listenSilently(t)
		free.Close()
		serve, join := serverJob("", 1, script{}), nodeJob("", 1, 0, 1)
		serve.Cluster.Addresses, join.Cluster.Addresses = []string{free.Addr().String()}, []string{free.Addr().String()}
		server := startCommand(t, serve, SecretVariable+"="+secret)
		startCommand(t, join, SecretVariable+"=barley").wait().want(t, exit.BadInput, SecretVariable)
		// The first address of a host need not be the one that others reach.
		join.Cluster.Addresses = slices.Insert(join.Cluster.Addresses, 0, listenSilently(t).Addr().String())
		startCommand(t, join, SecretVariable+"="+secret).wait().want(t, exit.Done)
		o := server.wait()
		if o.want(t, exit.Done); strings.Contains(o.stderr, "this job is open") != (secret == "") {
			t.Errorf("with the secret %q the server said %q", secret, o.stderr)
		}
	}
}

func TestEveryNodeEndsWithTheJob(t *testing.T) {
	for do, c := range map[string]struct {
		status  int
		timeout time.Duration
	}{"mismatch": {exit.WrongResult, time.Hour}, "die": {exit.RunFailed, time.Hour}, "stop": {exit.RunFailed, shortTimeout}} {
		t.Run(do, func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(t.TempDir(), "job.json")
			var commands []*command
			for _, job := range []commandJob{nodeJob(file, 2, 0, 1), nodeJob(file, 2, 1, 1), serverJob(file, 2, script{Do: do, Rank: 1})} {
				job.Timeout = c.timeout
				commands = append(commands, startCommand(t, job))
			}
			for _, command := range commands {
				command.wait().want(t, c.status, "rank 1 on "+hostname())
			}
			wantEmptyFolder(t, file)
		})
	}
}

func TestANodeTellsTheServerOfAWorkerThatDiedBeforeJoining(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "job.json")
	serve := serverJob(file, 3, script{})
	serve.Timeout = time.Hour
	server := startCommand(t, serve)
	startCommand(t, nodeJob(file, 3, 1, 1), startVariable+"=crash").wait().want(t, exit.RunFailed, "rank 1", "exit status 7")
	server.wait().want(t, exit.RunFailed, "rank 1 on "+hostname()+", phase rendezvous", "died")
}

func TestNodesCleanUpAfterAKilledServer(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "job.json")
	server, node := startCommand(t, serverJob(file, 2, script{Do: "hang"})), startCommand(t, nodeJob(file, 2, 0, 2))
	server.await(2)
	if err := server.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	node.wait().want(t, exit.RunFailed, "lost the coordinator", hostname(), "phase exchange")
	server.wait().want(t, -1)
	wantEmptyFolder(t, file)
}

func launchedJob(file, id string, rank int, s script) commandJob {
	return commandJob{Script: s, Cluster: Cluster{
		Role: Launched, Workers: 3, ServerFile: file, Launcher: Launcher{Rank: rank, Size: 3, LocalRank: &rank, OneHost: true, Job: id},
	}}
}

func TestUnderALauncherEachProcessIsARankAndOnlyTheFirstSpeaks(t *testing.T) {
	t.Parallel()
	for do, status := range map[string]int{"print": exit.Done, "mismatch": exit.WrongResult} {
		file, s := filepath.Join(t.TempDir(), "job.json"), script{Do: do, Rank: 1}
		ranks := []*command{startCommand(t, launchedJob(file, "7.0", 0, s)), startCommand(t, launchedJob(file, "7.0", 1, s))}
		if a := awaitAnnouncement(t, file); a.Address != loopback || len(a.Others) > 0 {
			t.Errorf("a job on one host listens at %v", a.targets())
		}
		foreign := launchedJob(file, "8.0", 2, s)
		foreign.Timeout = 4 * retryAfter
		startCommand(t, foreign).wait().want(t, exit.RunFailed, "belongs to job 7.0")
		ranks = append(ranks, startCommand(t, launchedJob(file, "7.0", 2, s)))

		for _, rank := range ranks[1:] {
			o := rank.wait()
			if o.want(t, status); strings.Contains(o.stderr, "differ") || len(o.greetings) > 0 {
				t.Errorf("a later rank printed %q and %v", o.stderr, o.greetings)
			}
		}
		o := ranks[0].wait()
		if o.want(t, status); len(o.greetings) != 3 {
			t.Errorf("%d ranks reported: %v", len(o.greetings), errors.Unwrap(o.err))
		}
		for _, g := range o.greetings {
			if *g.Place.LocalRank != int(g.Rank) || g.Rank > 0 && g.Member.PID != ranks[g.Rank].Process.Pid {
				t.Errorf("rank %d is process %d with the local rank %d", g.Rank, g.Member.PID, *g.Place.LocalRank)
			}
		}
		wantEmptyFolder(t, file)
	}
}

func FuzzServerFile(f *testing.F) {
	f.Add([]byte(`{"address":"10.0.0.1","port":4000,"other_addresses":["fd00::1"],"secret":"s"}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		if a, err := parseAnnouncement(content); err == nil && (len(a.targets()) > maxAddresses || a.Port != int(uint16(a.Port)) || a.Port == 0) {
			t.Errorf("accepted %+v", a)
		}
	})
}
