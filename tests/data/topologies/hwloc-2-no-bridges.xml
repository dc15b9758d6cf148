<topology version="2.0">
  <object type="Machine" cpuset="0x3">
    <object type="NUMANode" os_index="0" cpuset="0x3"/>
    <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846"/>
    <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0207 [15b3:1019] [0000:0000] a1" pci_link_speed="15.753846">
      <object type="OSDev" name="mlx5_0" osdev_type="3"/>
    </object>
  </object>
</topology>
