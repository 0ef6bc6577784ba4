package budget

import "github.com/klamm/klamm/internal/stripe"

// A released share stays in its pool's used count as credit of its account's stripe, and the
// stripe's next shares are paid from that. So steady traffic only reads the count. Credit belongs
// to no connection, and is recalled before the count refuses, delays or evicts anyone.

// spendCredit reports whether a stripe's credit has paid for so many bytes.
func (p *pool) spendCredit(at stripe.Index, bytes int64) bool {
	for credit := &p.credit[at]; ; {
		left := credit.Load()
		if left < bytes {
			return false
		}
		if credit.CompareAndSwap(left, left-bytes) {
			return true
		}
	}
}

// pay is claim for an account of a stripe.
func (p *pool) pay(at stripe.Index, bytes, ceiling int64) bool {
	if p.used.Load() <= ceiling && p.spendCredit(at, bytes) || p.claim(bytes, ceiling) {
		return true
	}
	p.recall()
	return p.claim(bytes, ceiling)
}

// recall takes all credit out of the used count, and returns what the shares hold.
func (p *pool) recall() (used int64) {
	p.recalling.Lock()
	defer p.recalling.Unlock()
	for i := range p.credit {
		if credit := &p.credit[i]; credit.Load() != 0 {
			p.used.Add(-credit.Swap(0))
		}
	}
	return p.used.Load()
}
