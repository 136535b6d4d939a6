package dev.bobbin.job.internal.schedule;

import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Location;
import java.util.List;

/** A place where a task prefers to run, because its input is there. */
sealed interface Preference {
  /** A copy of a cached partition. */
  record Cached(Location location) implements Preference {
    @Override
    public String host() {
      return location.node().host();
    }
  }

  /** A machine that holds a split of an input file. */
  record Host(String host) implements Preference {}

  /** Returns the preferences that an executor meets, nearest first. */
  static List<Preference> metBy(Member executor) {
    return List.of(
        new Cached(executor.memory()),
        new Cached(new Location.Disk(executor.node())),
        new Host(executor.node().host()));
  }

  String host();
}
