package group

import (
	"context"
	"crypto/rand"
	"sync"
	"time"
)

// Local returns the ranks of a new group, for goroutines of this process to
// use. Closing all of them releases everything.
func Local(size int, timeout time.Duration) ([]*Group, error) {
	secret := []byte(rand.Text())
	coordinator, err := Listen(ListenOptions{Size: size, Secret: secret, Timeout: timeout})
	if err != nil {
		return nil, err
	}
	groups := make([]*Group, size)
	errs := make([]error, size)
	var joining sync.WaitGroup
	for r := range groups {
		joining.Go(func() {
			o := JoinOptions{Address: coordinator.Address(), Secret: secret, Rank: Rank(r), Timeout: timeout}
			if groups[r], errs[r] = Join(context.Background(), o); errs[r] != nil {
				coordinator.Abort(errs[r])
			}
		})
	}
	joining.Wait()
	for _, err := range errs {
		if err == nil {
			continue
		}
		for _, g := range groups {
			if g != nil {
				g.Close()
			}
		}
		return nil, err
	}
	return groups, nil
}
