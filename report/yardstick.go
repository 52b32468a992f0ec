package report

import (
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// A yardstick tells how long one rank should take in one phase, from the times of its peers.
type yardstick struct {
	rank   int
	queues []queue
	own    int       // the index of the rank's queue
	scales []float64 // by peer; see workRatio
}

func (r *Run) yardstick(rank int, phase string, queues []queue) yardstick {
	y := yardstick{rank: rank, queues: queues, scales: make([]float64, len(r.Ranks))}
	y.own = slices.IndexFunc(queues, func(q queue) bool { return slices.Contains(q.ranks, rank) })
	for peer := range y.scales {
		y.scales[peer] = workRatio(phase, &r.Ranks[rank], &r.Ranks[peer])
	}
	return y
}

// at takes the time of every rank. It returns the peers' time, which is the median over the
// queues of the last to finish, and the time from which the rank is slow. Both are NaN without a peer.
func (y yardstick) at(times []float64) (peers, limit float64) {
	var lasts, limits []float64
	for i, q := range y.queues {
		var last float64
		for _, peer := range q.ranks {
			if peer != y.rank {
				last = max(last, times[peer]*y.scales[peer])
			}
		}
		factor := slowFactor
		if i == y.own {
			factor = max(slowFactor, queueMargin*q.lastTurn)
		}
		if last *= max(y.queues[y.own].load/q.load, 1); last > 0 {
			lasts, limits = append(lasts, last), append(limits, factor*last)
		}
	}
	return sample.Of(lasts).Median(), sample.Of(limits).Median()
}

// lag holds the rank against its peers in each iteration, so that what slowed them all cancels out.
// It is consistent if the rank was slow in over half of them, and behind in nearly all.
func (y yardstick) lag(byIteration [][]float64) (l lag, consistent bool) {
	var own, peers []float64
	var behind, slow float64
	for _, times := range byIteration {
		usual, limit := y.at(times)
		own, peers = append(own, times[y.rank]), append(peers, usual)
		if times[y.rank] > usual {
			behind++
		}
		if times[y.rank] >= limit {
			slow++
		}
	}
	n := float64(len(byIteration))
	l = lag{rank: y.rank, own: sample.Of(own).Median(), peers: sample.Of(peers).Median(), behind: int(behind)}
	return l, slow > n/2 && behind >= mostIterations*n
}

// workRatio returns how many times as much work as its peer a rank may have had in a phase, and
// at least 1. It takes the measure that favours the rank most, since the cost of a row is not known.
func workRatio(phase string, k, peer *Rank) float64 {
	ratio := func(a, b int64) float64 { return float64(max(a, 1)) / float64(max(b, 1)) }
	var rows float64
	switch phase {
	case "filter", "partition", "compress":
		rows = ratio(k.InputRows, peer.InputRows)
	case "exchange":
		return max(ratio(k.SentBytes, peer.SentBytes), ratio(k.ReceivedBytes, peer.ReceivedBytes), 1)
	default:
		const outputWeight = 4 // an output row is gathered from two tables, at random
		rows = max(ratio(k.ReceivedRows, peer.ReceivedRows),
			ratio(k.ReceivedRows+outputWeight*k.OutputRows, peer.ReceivedRows+outputWeight*peer.OutputRows))
	}
	return max(rows, ratio(k.PeakBytes, peer.PeakBytes), 1) // the memory shows longer strings
}
