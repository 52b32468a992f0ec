package group_test

import (
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

func ExampleLocal() {
	groups, err := group.Local(3, time.Minute)
	if err != nil {
		log.Fatal(err)
	}
	var ranks sync.WaitGroup
	for _, g := range groups {
		ranks.Go(func() {
			defer g.Close()
			parts, err := g.AllGather(fmt.Appendf(nil, "from %d", g.Rank()))
			if g.Rank() == 0 {
				fmt.Printf("%q %v\n", parts, err)
			}
		})
	}
	ranks.Wait()
	// Output: ["from 0" "from 1" "from 2"] <nil>
}
