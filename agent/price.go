package agent

// A Price is a model's rates in US dollars per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
	// Cached and CacheWrite are the rates for reading and writing the prompt cache. Zero means the
	// Input rate.
	Cached     float64 `json:"cached,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
	// Long replaces these rates for a call with at least LongFrom input tokens.
	LongFrom int    `json:"long_from,omitempty"`
	Long     *Price `json:"long,omitempty"`
}

// Cost returns what one call with this usage costs, in US dollars.
func (p Price) Cost(u Usage) float64 {
	if p.Long != nil && u.Input >= p.LongFrom {
		return p.Long.Cost(u)
	}
	rate := func(special float64) float64 {
		if special == 0 {
			return p.Input
		}
		return special
	}
	fresh := max(u.Input-u.Cached-u.CacheWrite, 0)
	return (float64(fresh)*p.Input + float64(u.Cached)*rate(p.Cached) +
		float64(u.CacheWrite)*rate(p.CacheWrite) + float64(u.Output)*p.Output) / 1e6
}
