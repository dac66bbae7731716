package model

import (
	"errors"
	"math"
)

// Normalize scales vector to unit length, in place.
func Normalize(vector []float32) error {
	var sum float64
	for _, x := range vector {
		sum += float64(x) * float64(x)
	}
	if sum == 0 {
		return errors.New("the model gave an empty embedding")
	}
	length := math.Sqrt(sum)
	for i, x := range vector {
		vector[i] = float32(float64(x) / length)
	}
	return nil
}
