<topology version="2.0">
  <object type="Machine" cpuset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x1"/>
    <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-02]">
      <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:1db1] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" name="nvml0" osdev_type="1">
          <info name="GPUModel" value="&lt;script>&amp;&quot;&#x9b;"/>
        </object>
      </object>
      <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0207 [15b3:1019] [0000:0000] a1" pci_link_speed="15.753846">
        <object type="OSDev" name="]]>&lt;/text>" osdev_type="3"/>
      </object>
    </object>
  </object>
</topology>
