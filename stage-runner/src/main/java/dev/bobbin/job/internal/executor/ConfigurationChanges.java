package dev.bobbin.job.internal.executor;

import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;

/** The driver's changes to the submitted configuration, of which every container has a copy. */
public record ConfigurationChanges(Map<String, String> set, Set<String> unset)
    implements Serializable {
  public static final ConfigurationChanges NONE = new ConfigurationChanges(Map.of(), Set.of());

  /** Returns a configuration's values as they were written, with no variable expanded. */
  public static Map<String, String> valuesOf(Configuration conf) {
    Map<String, String> values = new HashMap<>();
    conf.forEach(property -> values.put(property.getKey(), property.getValue()));
    return values;
  }

  public static ConfigurationChanges since(Map<String, String> before, Configuration now) {
    Map<String, String> set = valuesOf(now);
    Set<String> unset = new HashSet<>(before.keySet());
    unset.removeAll(set.keySet());
    set.entrySet().removeAll(before.entrySet());
    return new ConfigurationChanges(Map.copyOf(set), Set.copyOf(unset));
  }

  /** Returns a copy with the changes. */
  Configuration applyTo(Configuration submitted) {
    Configuration changed = new Configuration(submitted);
    unset.forEach(changed::unset);
    set.forEach(changed::set);
    return changed;
  }
}
