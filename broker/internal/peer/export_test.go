package peer

import "time"

// LogInAgain lets a test see and move the time of the next login.
func (c *Conn) LogInAgain() *time.Time { return &c.logInAgain }
