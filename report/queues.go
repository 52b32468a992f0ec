package report

// A queue is the ranks that take turns on one GPU, or on too few cores of one host. A rank
// that shares nothing is a queue of its own.
type queue struct {
	ranks []int
	// load is the threads for each processor, and at least 1.
	load float64
	// lastTurn is how many times as long as the one before it the last rank can take, when all
	// have equal work: n/(n-1) if it has the last of n turns to itself.
	lastTurn float64
}

// queues splits the ranks by what they share. Where they share both, the more crowded counts.
func (r *Run) queues() (queues []queue) {
	threads, cores, onGPU := map[string]int{}, map[string]int{}, map[string]int{}
	for _, k := range r.Ranks {
		threads[k.Host] += max(k.Threads, 1)
		onGPU[k.UUID]++
	}
	for _, m := range r.Machines {
		cores[m.Host] = m.Cores
	}
	type shared struct{ host, gpu string }
	index := map[shared]int{}
	for i, k := range r.Ranks {
		what, users, processors := shared{}, 1, 1
		if n := cores[k.Host]; n > 0 && threads[k.Host] > n {
			what, users, processors = shared{host: k.Host}, threads[k.Host], n
		}
		if n := onGPU[k.UUID]; k.UUID != "" && n > 1 && n*processors >= users {
			what, users, processors = shared{gpu: k.UUID}, n, 1
		}
		at, known := index[what]
		if !known || users == 1 {
			at = len(queues)
			q := queue{load: float64(users) / float64(processors), lastTurn: 1}
			if turns := (users + processors - 1) / processors; turns > 1 && (users-1)%processors == 0 {
				q.lastTurn = float64(turns) / float64(turns-1)
			}
			index[what], queues = at, append(queues, q)
		}
		queues[at].ranks = append(queues[at].ranks, i)
	}
	return queues
}
