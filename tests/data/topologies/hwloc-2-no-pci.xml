<topology version="2.0">
  <object type="Machine" cpuset="0x3">
    <object type="NUMANode" os_index="0" cpuset="0x3"/>
    <object type="OSDev" name="nvml0" osdev_type="1">
      <info name="GPUModel" value="NVIDIA GeForce RTX 4070"/>
    </object>
  </object>
</topology>
