package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.memory.MemoryStore;
import java.nio.file.Path;
import java.util.List;

/** The parts of a container that shuffle writers and readers work with. */
public record ShuffleContext(
    MemoryStore memory,
    Encoding encoding,
    NodeClient nodes,
    MasterClient master,
    MapLocations locations,
    List<Path> localDirs,
    Counters counters) {}
