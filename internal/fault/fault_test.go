package fault

import (
	"bytes"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// counter fills every receive with the number of its batch, from 1.
type counter struct {
	transport.Transport
	batch byte
}

func (c *counter) Exchange(_, receives []transport.Message) error {
	c.batch++
	return memory.Fill(receives[0].Buffer, c.batch)
}

func TestEachFaultStrikesWhenAsked(t *testing.T) {
	const poison = 9
	for text, want := range map[string][]byte{
		"flip,skip=1":        {1, 1, 2, 253, 3, 252},
		"drop,skip=1,once":   {1, 1, 2, poison, 3, 3},
		"stale,skip=2":       {1, 1, 2, 2, poison, poison},
		"replay":             {1, 1, 1, 1, 2, 2},
		"replay,skip=1,once": {1, 1, 1, 1, 3, 3},
	} {
		f, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		wrapped := Wrap(&counter{}, f)
		var got []byte
		for range 3 {
			b := []byte{poison, poison}
			if err := wrapped.Exchange(nil, []transport.Message{{Buffer: memory.Wrap(b)}}); err != nil {
				t.Fatal(err)
			}
			got = append(got, b...)
		}
		if !bytes.Equal(got, want) {
			t.Errorf("%s delivered %v, want %v", text, got, want)
		}
	}
}

func TestDelayHoldsTheReceiver(t *testing.T) {
	f, err := Parse("delay=30ms")
	if err != nil {
		t.Fatal(err)
	}
	start, receives := time.Now(), []transport.Message{{Buffer: memory.Wrap(make([]byte, 1))}}
	if err := Wrap(&counter{}, f).Exchange(nil, receives); err != nil {
		t.Fatal(err)
	}
	if took := receives[0].Done.Sub(start); took < 30*time.Millisecond {
		t.Errorf("the receive was done after %v", took)
	}
}

func TestParseRefusesNonsense(t *testing.T) {
	for _, text := range []string{"", "once", "flop", "delay", "flip,skip=x"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}
