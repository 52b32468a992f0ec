package transport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// ucxGreetTime bounds the first round trip of a pair. A lane that UCX believes
// in but that leads nowhere is silent, and Auto should get to try TCP.
const ucxGreetTime = 20 * time.Second

// A ucxHello is what a rank tells the others about its worker.
type ucxHello struct {
	Address                       []byte // empty if it has none
	ActiveMessages, ErrorHandling bool
}

func openUCX(s *setup, peers []group.Rank) (Transport, error) {
	t := &ucxTransport{setup: s, pacer: s.newPacer(), links: make([]*ucxLink, s.group.Size())}
	mine := ucxHello{ActiveMessages: s.options.UCX.ActiveMessages, ErrorHandling: s.options.UCX.ErrorHandling}
	var startErr error
	mine.Address, startErr = t.start(len(peers))
	hellos, err := collective.AllGather(s.group, mine)
	var failed pairErrors
	if err = cmp.Or(startErr, err); err == nil {
		failed, err = t.connect(peers, hellos)
	}
	if err != nil {
		t.discard()
		return nil, err
	}
	t.progress = startProgressThread(t.progressIdle)
	return t, failed.orNil()
}

// start makes the worker and returns its address.
func (t *ucxTransport) start(peers int) (address []byte, err error) {
	if t.version, err = ucx.Version(); err != nil {
		return nil, err
	}
	if err := t.enter(); err != nil {
		return nil, err
	}
	defer t.leave()
	o := t.options.UCX
	config := ucx.Config{
		NetDevices: o.NetDevices, Endpoints: peers,
		ActiveMessages: o.ActiveMessages, ErrorHandling: o.ErrorHandling, Wakeup: !t.pacer.spin,
	}
	if t.device != nil {
		config.Stream = t.device.Stream()
	}
	// UCX listens on every interface that it may use.
	if config.NetDevices == "" && os.Getenv("UCX_NET_DEVICES") == "" {
		config.NetDevices = t.defaultNetDevices()
	}
	if t.worker, err = ucx.NewWorker(config); err != nil {
		return nil, fmt.Errorf(
			"UCX %s did not start with UCX_TLS=%s and network devices %s (ucx_info -d lists the choices): %w",
			t.version, cmp.Or(os.Getenv("UCX_TLS"), "^posix"),
			cmp.Or(config.NetDevices, os.Getenv("UCX_NET_DEVICES"), "all"), err)
	}
	if t.device != nil {
		if err := checkCUDA(t.worker, t.version); err != nil {
			return nil, err
		}
	}
	return t.worker.Address()
}

// checkCUDA refuses a UCX that would take a device address for a host address, and crash.
func checkCUDA(worker *ucx.Worker, version string) error {
	if worker.Supports(ucx.CUDA) {
		return nil
	}
	cure := "use a UCX built with CUDA, such as conda-forge's ucx, or another transport"
	if transports := os.Getenv("UCX_TLS"); transports != "" {
		cure = fmt.Sprintf("UCX_TLS=%s must allow cuda_copy; if it does, %s", transports, cure)
	}
	return fmt.Errorf("UCX %s cannot move GPU buffers here: %s", version, cure)
}

// connect makes the endpoints and sends a byte each way over each, so that
// set-up is neither timed nor found to fail in the middle of a run.
func (t *ucxTransport) connect(peers []group.Rank, hellos []ucxHello) (pairErrors, error) {
	if err := t.enter(); err != nil {
		return nil, err
	}
	defer t.leave()
	failed, mine := pairErrors{}, hellos[t.group.Rank()]
	var waiting []*ucxLink
	for _, peer := range peers {
		hello := hellos[peer]
		if hello.ActiveMessages != mine.ActiveMessages || hello.ErrorHandling != mine.ErrorHandling {
			failed[peer] = errors.New("they differ in active messages or error handling: give all ranks the same")
			continue
		}
		endpoint, err := t.worker.Connect(hello.Address)
		if err != nil {
			failed[peer] = fmt.Errorf(
				"UCX has no lane between them (check UCX_TLS and UCX_NET_DEVICES; "+
					"shared memory is no lane with error handling): %w",
				err)
			continue
		}
		t.links[peer] = t.greet(peer, endpoint)
		waiting = append(waiting, t.links[peer])
	}
	limit := min(ucxGreetTime, t.group.Timeout()/2)
	for _, l := range t.awaitLinks(waiting, limit, t.greeted) {
		failed[l.peer] = cmp.Or(l.failure, fmt.Errorf("no answer over UCX lanes %v within %v",
			l.endpoint.Lanes(), limit))
		t.worker.Abandon(&l.hello)
		t.worker.Abandon(&l.reply)
	}
	for _, l := range t.links {
		if l != nil {
			l.lanes = l.endpoint.Lanes()
		}
	}
	return failed, t.group.Err()
}

func (t *ucxTransport) greet(peer group.Rank, endpoint *ucx.Endpoint) *ucxLink {
	l := &ucxLink{peer: peer, endpoint: endpoint}
	l.hello = ucx.Operation{
		Tag: l.out.nextTag(t.group.Rank()), Address: uintptr(unsafe.Pointer(&l.greeting[0])), Length: 1,
	}
	l.reply = ucx.Operation{Tag: l.in.nextTag(peer), Address: uintptr(unsafe.Pointer(&l.greeting[1])), Length: 1}
	t.worker.Receive(&l.reply)
	t.worker.Send(endpoint, &l.hello)
	return l
}

func (t *ucxTransport) greeted(l *ucxLink) (done bool, err error) {
	sent, sendErr := t.worker.Test(&l.hello)
	received, receiveErr := t.worker.Test(&l.reply)
	return sent && received, cmp.Or(sendErr, receiveErr)
}

// awaitLinks polls until each link has passed test or failed, for at most limit, and
// returns those that did not pass.
func (t *ucxTransport) awaitLinks(
	links []*ucxLink, limit time.Duration, test func(*ucxLink) (bool, error),
) (notPassed []*ucxLink) {
	for start := now(); ; {
		moved := t.worker.Progress()
		left := links[:0]
		for _, l := range links {
			done, err := test(l)
			if done && err == nil {
				continue
			}
			if l.failure = cmp.Or(err, l.endpoint.Err()); l.failure != nil {
				notPassed = append(notPassed, l)
			} else {
				left = append(left, l)
			}
		}
		if links = left; len(links) == 0 || time.Since(start) > limit || t.failed() {
			return append(notPassed, links...)
		}
		if !moved && t.sleep(time.Since(start)) != nil {
			return append(notPassed, links...)
		}
	}
}
