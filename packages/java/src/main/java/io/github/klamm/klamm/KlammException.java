package io.github.klamm.klamm;

/** The broker did not start, or refused a call, or a wait ran out of time. The message is the broker's own. */
public final class KlammException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  KlammException(String message) {
    super(message);
  }

  KlammException(String message, Throwable cause) {
    super(message + ": " + cause, cause);
  }
}
