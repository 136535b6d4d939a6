/** The local directories: their locks, health, free space and quotas. */
@NullMarked
package dev.bobbin.service.internal.storage.disk;

import org.jspecify.annotations.NullMarked;
