package dev.bobbin.cli.internal;

import static java.util.stream.Collectors.joining;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/**
 * Builds an empty JAR whose manifest puts a node's own files on the class path. Unlike a class path
 * in the launch command, their names pass through no shell.
 */
public final class ClassPathJar {
  private ClassPathJar() {}

  public static byte[] of(List<Path> entries) throws IOException {
    Manifest manifest = new Manifest();
    String classPath =
        entries.stream().map(entry -> entry.toUri().toASCIIString()).collect(joining(" "));
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, classPath);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    new JarOutputStream(bytes, manifest).close();
    return bytes.toByteArray();
  }
}
