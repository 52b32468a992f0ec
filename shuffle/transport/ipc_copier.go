package transport

import "sync"

// minShareBytes is the least that is worth waking another thread for.
const minShareBytes = 1 << 20

// A copier spreads large host copies over threads: one core moves only a part
// of what a server's memory can.
type copier struct {
	threads int
	shares  chan share // nil until the first large copy
	working sync.WaitGroup
}

type share struct{ dst, src []byte }

func (c *copier) copy(dst, src []byte) {
	if parts := min(c.threads, len(src)/minShareBytes); parts > 1 {
		c.start()
		size := len(src) / parts &^ (linePair - 1)
		c.working.Add(parts - 1)
		defer c.working.Wait()
		for range parts - 1 {
			c.shares <- share{dst[:size], src[:size]}
			dst, src = dst[size:], src[size:]
		}
	}
	copy(dst, src)
}

func (c *copier) start() {
	if c.shares != nil {
		return
	}
	c.shares = make(chan share, c.threads)
	for range c.threads - 1 {
		go func() {
			for s := range c.shares {
				copy(s.dst, s.src)
				c.working.Done()
			}
		}()
	}
}

func (c *copier) close() {
	if c.shares != nil {
		close(c.shares)
	}
}
