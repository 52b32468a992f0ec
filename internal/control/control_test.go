package control

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
)

func header(kind Kind, n uint64) []byte {
	return binary.LittleEndian.AppendUint64([]byte{byte(kind)}, n)
}

func TestLengthsAreCheckedBeforeAllocating(t *testing.T) {
	for _, c := range []struct {
		stream []byte
		want   string
	}{
		{header(KindMessage, 1<<63), "over the limit"},
		{header(KindMessage, MaxPayload+1), "over the limit"},
		{header(KindHello, maxNote+1), "over the limit"},
		{header(KindPing, 1), "over the limit"},
		{header(99, 0), "unknown kind"},
		{append(header(KindMessage, MaxPayload), "cut short"...), "EOF"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := (&Reader{From: bytes.NewReader(c.stream)}).Next()
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) || after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%x: error %v after allocating %d bytes", c.stream, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// recorded keeps what crosses a connection in either direction.
type recorded struct {
	net.Conn
	seen bytes.Buffer
}

func (r *recorded) Read(p []byte) (int, error) { return io.TeeReader(r.Conn, &r.seen).Read(p) }

func (r *recorded) Write(p []byte) (int, error) { return io.MultiWriter(r.Conn, &r.seen).Write(p) }

func handshake(listenerSecret, dialerSecret string) (wire []byte, listenerErr, dialerErr error) {
	a, b := net.Pipe()
	result := make(chan error)
	go func() { result <- Challenge(a, []byte(listenerSecret)) }()
	dialer := &recorded{Conn: b}
	dialerErr = Answer(dialer, []byte(dialerSecret))
	return dialer.seen.Bytes(), <-result, dialerErr
}

func TestBothSidesMustHoldTheSecret(t *testing.T) {
	for _, c := range []struct {
		listener, dialer string
		want             error
	}{{"sesame", "sesame", nil}, {"", "", nil}, {"sesame", "barley", ErrSecret}, {"sesame", "", ErrSecret}, {"", "sesame", ErrSecret}} {
		wire, listenerErr, dialerErr := handshake(c.listener, c.dialer)
		if !errors.Is(listenerErr, c.want) || !errors.Is(dialerErr, c.want) || bytes.Contains(wire, []byte("sesame")) {
			t.Errorf("%q and %q: %v and %v, after %q", c.listener, c.dialer, listenerErr, dialerErr, wire)
		}
	}
}

// replayed is a peer that says the same whatever it hears.
func replayed(stream []byte) io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(stream), io.Discard}
}

func TestARecordedHandshakeIsOfNoUse(t *testing.T) {
	wire, _, _ := handshake("sesame", "sesame")
	greeting := len(product) + 1 + nonceBytes
	answer := wire[greeting : greeting+2*nonceBytes]
	if err := Challenge(replayed(answer), []byte("sesame")); !errors.Is(err, ErrSecret) {
		t.Errorf("a replayed dialer: %v", err)
	}
	if err := Answer(replayed(bytes.Replace(wire, answer, nil, 1)), []byte("sesame")); !errors.Is(err, ErrSecret) {
		t.Errorf("a replayed listener: %v", err)
	}
	wire[len(product)]++
	if err := Answer(replayed(wire), nil); !errors.Is(err, ErrVersion) {
		t.Errorf("a newer listener: %v", err)
	}
	if err := Answer(replayed(bytes.Repeat([]byte("HTTP/1.1 400\r\n"), 9)), nil); !errors.Is(err, ErrForeign) {
		t.Errorf("another program: %v", err)
	}
}
