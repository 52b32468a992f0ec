package control

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func FuzzFrames(f *testing.F) {
	f.Add(AppendFrame(AppendFrame(nil, KindPing, nil), KindMessage, []byte("rows")))
	f.Add(header(KindGather, MaxPayload))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		for frames := (Reader{From: bytes.NewReader(stream)}); ; {
			kind, payload, err := frames.Next()
			if err != nil {
				break
			}
			if err := CheckSize(kind, uint64(len(payload))); err != nil {
				t.Fatal(err)
			}
			again = AppendFrame(again, kind, payload)
		}
		if !bytes.HasPrefix(stream, again) {
			t.Errorf("the frames read are not those sent: %x", again)
		}
	})
}

func FuzzParts(f *testing.F) {
	f.Add(AppendPart(AppendPart(nil, nil), []byte("counts")), uint8(2))
	f.Fuzz(func(t *testing.T, payload []byte, n uint8) {
		parts, err := SplitParts(payload, int(n))
		var again []byte
		for _, part := range parts {
			again = AppendPart(again, part)
		}
		if err == nil && (len(parts) != int(n) || !bytes.Equal(again, payload)) {
			t.Errorf("split into %q", parts)
		}
	})
}

func FuzzPayloads(f *testing.F) {
	member := Member{Host: "node1", Address: "10.0.0.1"}
	f.Add(Encode(Hello{Member: member, Settings: map[string]string{"version": "1"}}))
	f.Add(Encode(Welcome{Members: []Member{member}, Timeout: time.Second}))
	f.Add([]byte(`{"Status":3,"Reason":"\u001b[2Jthe sums differ"}`))
	f.Add(Status{Progress: 1, Waiting: true, Phase: "join\x1b"}.Append(nil))
	f.Fuzz(func(t *testing.T, payload []byte) {
		var members []Member
		var shown string
		if h, err := ParseHello(payload); err == nil {
			members = append(members, h.Member)
		}
		if w, err := ParseWelcome(payload, 0); err == nil {
			if members = append(members, w.Members...); len(w.Members) == 0 || w.Timeout <= 0 {
				t.Errorf("accepted %+v", w)
			}
		}
		if failure, err := ParseFailure(payload); err == nil {
			if shown += failure.Host + failure.Phase + failure.Reason; uint8(failure.Status) == 0 {
				t.Errorf("a failure would exit with status %d", failure.Status)
			}
		}
		if s, err := ParseStatus(payload); err == nil {
			shown += s.Phase
		}
		for _, m := range members {
			if _, err := netip.ParseAddr(m.Address); err != nil {
				t.Error(err)
			}
			shown += m.Host
		}
		if strings.ContainsAny(shown, "\x1b\r\x00") {
			t.Errorf("would print %q", shown)
		}
	})
}

func FuzzHandshake(f *testing.F) {
	wire, _, _ := handshake("sesame", "sesame")
	f.Add(wire)
	f.Fuzz(func(t *testing.T, stream []byte) {
		if Challenge(replayed(stream), []byte("sesame")) == nil || Answer(replayed(stream), []byte("sesame")) == nil {
			t.Error("a peer without the secret passed")
		}
	})
}
