// Package spelling finds the word that was probably meant.
package spelling

// Nearest returns the candidate that the fewest typing mistakes turn into word, or "" if each takes more than limit.
// Of several, it returns the first.
func Nearest(word string, candidates []string, limit int) string {
	best := ""
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		distance := editDistance(word, candidate)
		if distance <= limit {
			best = candidate
			limit = distance - 1
		}
	}
	return best
}

// editDistance is the Levenshtein distance of two texts, in bytes.
func editDistance(a, b string) int {
	// row[j] is the distance between the first i bytes of a and the first j of b.
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
