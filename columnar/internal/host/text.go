package host

// An extent says in one word where a string is: its start, and in the low 16 bits its
// length, or longString if it has at least that many bytes.
type extent uint64

const (
	longString = 1<<16 - 1
	// textSlack is how far past a string's end a wide move may read and write.
	textSlack = 64
	// shortString is the mean length up to which few strings need a second 16-byte move.
	shortString = 12
)

func newExtent(start, length int64) extent { return extent(start<<16 | min(length, longString)) }

func (e extent) start() int64  { return int64(e >> 16) }
func (e extent) length() int64 { return int64(e & longString) }

// locate finds the strings of some rows, and gives their total length.
func locate(strings []extent, offsets []int64, rows []uint32) (total int64) {
	strings = strings[:len(rows)]
	if n := inVectors(len(rows), 4); n > 0 {
		ahead, near := lead(&offsets[0], 8, rows)
		total = locateVectors(&strings[0], &offsets[0], rows[:n], ahead, near)
		strings, rows = strings[n:], rows[n:]
	}
	for i, row := range rows {
		length := offsets[row+1] - offsets[row]
		strings[i] = newExtent(offsets[row], length)
		total += length
	}
	return total
}

// A textCopy moves strings from anywhere in src to one after another in dst.
type textCopy struct {
	dst, src []byte
	short    bool
	// These are the strings' [pattern].
	scattered bool
	near      int
}

// copyText copies strings to the start of room, and replaces each by the offset of its end,
// counted from at. It gives how many it did: it stops within textSlack of the end of room or src.
func (c *textCopy) copyText(room []byte, strings []extent, at int64) int {
	if vectors {
		return copyTextVectors(room, c.src, strings, at, one(c.scattered)*(len(strings)-rowsAhead), c.near, c.short)
	}
	used := int64(0)
	for i, s := range strings {
		from, n := s.start(), s.length()
		if used+n+textSlack > int64(len(room)) || from+n+textSlack > int64(len(c.src)) {
			return i
		}
		if n <= 16 {
			*(*[16]byte)(room[used:]) = [16]byte(c.src[from:])
		} else {
			copy(room[used:], c.src[from:from+n])
		}
		used += n
		strings[i] = extent(at + used)
	}
	return len(strings)
}

// write copies strings to dst from offset at on, replaces each by the offset of its end, and
// gives the last. Wide moves overrun a string's end, where another thread may be writing, so they
// go through the spool. length gives the length of a string that is too long for an extent.
func (c textCopy) write(room *spool, strings []extent, at int64, length func(i int) int64) int64 {
	c.scattered, c.near = pattern(strings[:min(len(strings), batchRows)], extent.start)
	for done := 0; done < len(strings); {
		if n := c.copyText(room[:], strings[done:], at); n > 0 {
			done += n
			store(c.dst, int(at), room[:int64(strings[done-1])-at])
		} else {
			n := strings[done].length()
			if n == longString {
				n = length(done)
			}
			text := c.src[strings[done].start():][:n]
			store(c.dst, int(at), text)
			strings[done] = extent(at + int64(len(text)))
			done++
		}
		at = int64(strings[done-1])
	}
	return at
}

// newTextCopy prepares to copy so many strings. A small source, of which many strings would lie
// too near the end for wide moves, is first copied to a larger buffer.
func (b *Backend) newTextCopy(dst, src []byte, strings int) *textCopy {
	if len(src) <= len(b.smallText)-textSlack {
		src = b.smallText[:copy(b.smallText[:], src)+textSlack]
	}
	return &textCopy{dst: dst, src: src, short: len(dst) <= shortString*strings}
}
