package main

import (
	"math"
	"slices"

	"gateloop/evidence/rank"
)

// weights has one for each rank.Signal.
type weights [len(rank.Signals{})]float64

func shippedWeights() (w weights) {
	for signal := range w {
		w[signal] = rank.Signal(signal).Weight()
	}
	return w
}

func (w *weights) score(h *rank.Hit) (sum float64) {
	for signal, strength := range &h.Signals {
		sum += w[signal] * float64(strength)
	}
	return sum
}

// fitWeights finds, from zero, the weights under which a softmax over each task's hits best predicts its changed files.
func fitWeights(tasks []*retrievalTask) (w weights) {
	const (
		steps, rate, momentum = 150, 2.5, 0.9
		ridge                 = 0.3
		commitWeight          = 0.4 // a subject is written after the fix, so it says less about real tasks than an issue
	)
	var velocity weights
	beliefs := make([]float64, candidates)
	for range steps {
		var slope weights
		total := 0.0
		for _, t := range tasks {
			golds := len(slices.DeleteFunc(slices.Clone(t.Gold), func(p string) bool {
				return !slices.ContainsFunc(t.hits, func(h rank.Hit) bool { return h.Path == p })
			}))
			if golds == 0 {
				continue
			}
			weight, sum := 1.0, 0.0
			if t.fromCommit {
				weight = commitWeight
			}
			for i := range t.hits {
				beliefs[i] = math.Exp(w.score(&t.hits[i]))
				sum += beliefs[i]
			}
			for i := range t.hits {
				miss := beliefs[i] / sum
				if slices.Contains(t.Gold, t.hits[i].Path) {
					miss -= 1 / float64(golds)
				}
				for signal, strength := range &t.hits[i].Signals {
					slope[signal] += weight * miss * float64(strength)
				}
			}
			total += weight
		}
		for signal := range w {
			velocity[signal] = momentum*velocity[signal] - rate*(slope[signal]+ridge*w[signal])/max(total, 1)
			w[signal] += velocity[signal]
		}
	}
	return w
}
