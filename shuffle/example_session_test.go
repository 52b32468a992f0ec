package shuffle_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

func ExampleOpen() {
	orders := []arrow.Record{cityTable("item", `[{"city": "Oslo", "item": "skis"}, {"city": "Bern", "item": "map"}]`)}
	cities := []arrow.Record{cityTable("country", `[{"city": "Oslo", "country": "Norway"}]`)}
	ctx := context.Background()

	session, err := shuffle.Open(ctx, shuffle.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer session.Close(ctx)

	join := columnar.Join{Kind: columnar.Inner, LeftOn: []string{"city"}, RightOn: []string{"city"}}
	records, err := session.Merge(ctx, orders, cities, join)
	if err != nil {
		log.Panic(err)
	}
	for _, record := range records {
		fmt.Println(record.Columns())
	}
	// Output: [["Oslo"] ["skis"] ["Norway"]]
}

// channels is a transport for ranks that are goroutines: queues[from][to] holds what is in flight.
type channels struct {
	group  *group.Group
	queues *[2][2]chan []byte
}

func (c channels) Exchange(sends, receives []transport.Message) error {
	self := c.group.Rank()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { // beside the receives, since the peer sends first too
		for _, m := range sends {
			select {
			case c.queues[self][m.Peer] <- append([]byte{}, m.Buffer.Bytes()...):
			case <-c.group.Done():
			}
		}
	})
	for _, m := range receives {
		select {
		case data := <-c.queues[m.Peer][self]:
			copy(m.Buffer.Bytes(), data)
		case <-c.group.Done():
			return c.group.Err()
		}
	}
	return nil
}

func (channels) Path(group.Rank) transport.Path {
	return transport.Path{Transport: "channels", Medium: transport.HostMemory}
}

func (channels) Close() error { return nil }

// Two ranks shuffle their orders by city, over a transport of their own.
func ExampleConfig_transport() {
	ctx := context.Background()
	queues := &[2][2]chan []byte{{nil, make(chan []byte)}, {make(chan []byte), nil}}
	connect := func(g *group.Group, _ *memory.Device) (transport.Transport, error) {
		return channels{group: g, queues: queues}, nil
	}

	groups, err := group.Local(2, time.Minute)
	if err != nil {
		log.Panic(err)
	}
	var ranks sync.WaitGroup
	for _, g := range groups {
		ranks.Go(func() {
			session, err := shuffle.Open(ctx, shuffle.Config{Group: g, Transport: connect})
			if err != nil {
				log.Panic(err)
			}
			defer session.Close(ctx)
			orders := []arrow.Record{cityTable("item", `[{"city": "Oslo", "item": "skis"}]`)}
			records, err := session.Shuffle(ctx, orders, "city")
			if err != nil {
				log.Panic(err)
			}
			if rows := records[0].NumRows(); rows > 0 {
				fmt.Println("one rank has all", rows, "orders from Oslo")
			}
		})
	}
	ranks.Wait()
	// Output: one rank has all 2 orders from Oslo
}
