package dev.bobbin.testing;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives a {@link BobbinCluster} to each test or constructor that has a parameter of that type. All
 * tests of a run share one, which starts when it is first needed and stops at the end.
 */
public final class BobbinExtension implements ParameterResolver {
  /** Creates the extension, as JUnit does. */
  public BobbinExtension() {}

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == BobbinCluster.class;
  }

  @Override
  public BobbinCluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return cluster(context);
  }

  /** Returns the shared cluster, for other extensions. */
  @SuppressWarnings("deprecation") // Its replacement does not exist in JUnit 5.
  public static BobbinCluster cluster(ExtensionContext context) {
    ExtensionContext.Store store =
        context.getRoot().getStore(ExtensionContext.Namespace.create(BobbinExtension.class));
    return requireNonNull(
        store.getOrComputeIfAbsent(
            BobbinCluster.class, type -> BobbinCluster.start(Map.of()), BobbinCluster.class));
  }
}
