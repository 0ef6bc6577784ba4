package io.github.klamm.klamm;

import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * A cluster for JUnit Jupiter tests, which get it as a parameter of type {@link Klamm} or from {@link #get()}. In a static field or with
 * {@code @ExtendWith}, a class and its nested classes share one cluster. In an instance field, each test has its own.
 *
 * <pre>
 * &#64;RegisterExtension
 * static KlammExtension klamm = new KlammExtension(Klamm.builder().topic("orders", 6));
 * </pre>
 */
public final class KlammExtension implements BeforeAllCallback, BeforeEachCallback, ParameterResolver {
  private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(KlammExtension.class);

  private final Klamm.Builder builder;
  private Klamm running;
  private int users;

  /** Runs one broker with default settings. */
  public KlammExtension() {
    this(Klamm.builder());
  }

  /** Runs the cluster that the builder describes. */
  public KlammExtension(Klamm.Builder builder) {
    this.builder = builder;
  }

  /** Returns the cluster, and starts it if it is asked for before JUnit's callbacks, as Spring may do. */
  public synchronized Klamm get() {
    if (running == null) {
      running = builder.start();
    }
    return running;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    use(context);
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    use(context);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Klamm.class;
  }

  @Override
  public Klamm resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return get();
  }

  /** JUnit closes a context's store after all of its callbacks, so clients that another extension closes still find the broker. */
  private synchronized void use(ExtensionContext context) {
    get();
    users++;
    context.getStore(NAMESPACE).put(this, new Use());
  }

  private synchronized void release() {
    if (--users == 0) {
      running.close();
      running = null;
    }
  }

  /** JUnit closes a CloseableResource before 5.13, and an AutoCloseable since. */
  @SuppressWarnings("deprecation")
  private final class Use implements AutoCloseable, ExtensionContext.Store.CloseableResource {
    @Override
    public void close() {
      release();
    }
  }
}
