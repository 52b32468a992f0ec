package transport

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// FuzzTCPStream feeds a receiving stream any bytes in reads of any size. It must
// accept exactly the stream that a sender would have written.
func FuzzTCPStream(f *testing.F) {
	lengths := []int{5, 0, 3}
	var valid []byte
	for i, n := range lengths {
		valid = binary.LittleEndian.AppendUint64(valid, uint64(i))
		valid = binary.LittleEndian.AppendUint64(valid, uint64(n))
		valid = append(valid, "hello"[:n]...)
	}
	f.Add(valid, uint8(0))
	f.Add(valid, uint8(200))
	f.Add(valid[:20], uint8(6))
	f.Add(bytes.Repeat([]byte{0xff}, 64), uint8(16))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		l, messages := tcpStream{inbound: true}, make([]Message, len(lengths))
		for i, n := range lengths {
			messages[i].Buffer = memory.Wrap(make([]byte, n))
			l.add(&messages[i])
		}
		var err error
		for source := bytes.NewReader(stream); err == nil && l.busy() && source.Len() > 0; {
			vectors, _ := l.window()
			read, total := io.LimitReader(source, int64(step)+1), 0
			for _, v := range vectors {
				n, _ := io.ReadFull(read, unsafe.Slice(v.Base, v.Len))
				total += n
			}
			err = l.advance(total)
		}
		want := bytes.Clone(valid)
		copy(want[headerBytes:], messages[0].Buffer.Bytes())
		copy(want[len(want)-lengths[2]:], messages[2].Buffer.Bytes())
		if accepted := err == nil && !l.busy(); accepted != bytes.HasPrefix(stream, want) {
			t.Errorf("accepted %v with error %v", accepted, err)
		}
	})
}

// FuzzRingCell shows that no cell makes a receiver read or write out of bounds.
func FuzzRingCell(f *testing.F) {
	f.Add(uint32(cellInline), uint64(40), uint64(0), uint64(0), uint16(40), uint16(0))
	f.Add(uint32(cellSlot), uint64(5000), uint64(minSlotBytes+1), uint64(0), uint16(5000), uint16(1024))
	f.Add(uint32(cellSlab), uint64(10), uint64(10), uint64(1<<64-5), uint16(10), uint16(0))
	f.Fuzz(func(t *testing.T, kind uint32, total, length, offset uint64, expected, filled uint16) {
		filled = min(filled, expected)
		c := &cell{kind: kind, total: total}
		*c.reference() = reference{length: length, slab: 1, offset: offset}
		n, err := c.fragmentLength(int64(expected), int64(filled), minSlotBytes)
		if err != nil {
			return
		}
		if total != uint64(expected) || n < 0 || n > int64(expected-filled) || kind == cellInline && n > inlineBytes || kind == cellSlot && n > minSlotBytes {
			t.Fatalf("a fragment of %d bytes was accepted", n)
		}
		const size = 4096
		if c.reference().within(size, n) && (offset > size || offset+uint64(n) > size) {
			t.Fatalf("%d bytes at %d were found in a slab of %d", n, offset, size)
		}
	})
}

func FuzzGreetingFromAStranger(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add(make([]byte, 200))
	f.Fuzz(func(t *testing.T, said []byte) {
		conn := struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(said), io.Discard}
		if rank, err := hearGreeting(conn, []byte("key")); err == nil {
			t.Errorf("admitted as rank %d", rank)
		}
	})
}
