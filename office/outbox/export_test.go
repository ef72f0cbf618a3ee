package outbox

import "crypto/x509"

// Trust replaces the system's roots. Call it before anything is queued.
func (o *Outbox) Trust(roots *x509.CertPool) { o.roots = roots }
